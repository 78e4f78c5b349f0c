"""What eks_kubeconfig does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._aws.token import Token, authenticator_id
from .._core.context import Context
from .._core.diffs import about
from .._core.errors import InputError, NodereadyError
from .._core.secrets import remember
from .._core.values import Json, cluster_name, text
from .._kube.kubeconfig.entry import read_bounded
from .._kube.kubeconfig.source import Form, form_of
from .credentials import exec_user, needs_token, token_to_embed
from .document import parse
from .entries import (
    USER_PREFIX,
    Access,
    entry,
    is_foreign,
    leads_to,
    outline,
    own_clusters,
    with_access,
    without_access,
)
from .location import SeveralFiles, one_file
from .store import edit_file

_Change = Callable[[Json], Json]


@dataclass(frozen=True)
class _KubeconfigSpec:
    context: str | None
    auth: str
    namespace: str | None = None
    make_current: bool = True


def manage_kubeconfig(params: Json, context: Context) -> Json:
    """Add the cluster to a kubeconfig or remove it, or return a kubeconfig of its own."""
    path = params["path"]
    if path and form_of(path) is not Form.PATH:
        remember(path)  # It is refused below, and the result repeats the options.
    present = params["state"] == "present"
    file = _file_of(path, present) if path else None
    name, aws = cluster_name(params["cluster_name"]), connect_aws(params, context)
    wanted = _KubeconfigSpec(
        text(params["context"]), params["auth"], text(params["namespace"]), params["set_current_context"]
    )
    if not present:
        if not path:
            raise InputError("state is absent, so path must name the kubeconfig to remove the cluster from.")
        return _edit(context, file, _removal(aws, name, wanted), add=False)[1] if file else {"path": path}
    cluster = find_cluster(aws, name) if context.check_mode else require_cluster(aws, name)
    if cluster is None:
        if not file:
            return {}
        edit = edit_file(file, _placeholder(aws, name, wanted), context.deadline, check_mode=True, add=True)
        return {"changed": edit.changed, "path": file}
    if not _has_endpoint(cluster):
        raise NodereadyError(f"Cluster {name} is {cluster['status']} and has no Kubernetes endpoint.")
    return _add(context, _Addition(aws, cluster, wanted), file)


def predict_kubeconfig(
    aws: Aws,
    name: str,
    cluster: Json | None,
    *,
    path: str,
    context: str | None,
    auth: str,
    present: bool,
) -> bool:
    """Return whether eks_kubeconfig would change the file, and raise what it would raise. Write nothing.

    A cluster that is missing, or has no endpoint yet, is taken to be ready by the time the task runs.
    """
    file = _file_of(path, present) if path else None
    if not file:
        return False
    wanted = _KubeconfigSpec(text(context), auth)
    if not present:
        change = _removal(aws, name, wanted)
    elif cluster and _has_endpoint(cluster):
        change = _Addition(aws, cluster, wanted).apply
    else:
        change = _placeholder(aws, name, wanted)
    return edit_file(file, change, aws.context.deadline, check_mode=True, add=present).changed


class _Addition:
    """The change that adds a cluster which has an endpoint."""

    def __init__(self, aws: Aws, cluster: Json, wanted: _KubeconfigSpec) -> None:
        self.cluster, self.wanted = cluster, wanted
        self.context: str = wanted.context or cluster["arn"]
        self.keys_only_in_task = wanted.auth != "token" and needs_token(aws)
        self.auth = wanted.auth if wanted.auth != "auto" else "token" if self.keys_only_in_task else "exec"
        self._fresh = aws.token_signer(cluster).sign() if self.auth == "token" else None
        self._helper = {} if self._fresh else exec_user(aws, authenticator_id(cluster))

    def token_in(self, document: Json) -> Token | None:
        """Return the token that the document gets, or None if it gets the helper."""
        if self._fresh is None or not leads_to(entry(document, "contexts", self.context), self.cluster["arn"]):
            return self._fresh
        return token_to_embed(entry(document, "users", USER_PREFIX + self.context).get("token"), self._fresh)

    def apply(self, document: Json) -> Json:
        """Return the document with the cluster's entries."""
        cluster, token = self.cluster, self.token_in(document)
        user = {"token": token.value} if token else self._helper
        authority = cluster["certificateAuthority"]["data"]
        access = Access(cluster["arn"], self.context, cluster["endpoint"], authority, user, self.wanted.namespace)
        return with_access(document, access, make_current=self.wanted.make_current)


def _add(context: Context, addition: _Addition, file: str | None) -> Json:
    """Add the cluster to the file, or with no file return a kubeconfig. Warn of credentials that will not last."""
    asked = addition.wanted.auth
    if asked == "exec" and addition.keys_only_in_task:
        context.warn("The AWS credentials exist only in this task and are not stored, so helm will need its own.")
    before, result = (
        _edit(context, file, addition.apply, add=True) if file else ({}, {"kubeconfig": addition.apply({})})
    )
    result.update(context=addition.context, auth=addition.auth, server=addition.cluster["endpoint"])
    if is_foreign(entry(before, "contexts", addition.context)):
        context.warn(
            f"Another tool wrote the context {addition.context}. It uses this task's credentials until "
            "state: absent gives it back. To keep both, set context to another name."
        )
    if token := addition.token_in(before):
        result["expires_at"] = token.expires.isoformat()
        if asked == "auto":
            context.warn(
                f"The AWS credentials exist only in this task, so the kubeconfig holds a token that expires at "
                f"{result['expires_at']}. Use a profile for one that lasts, or set auth to token to accept this."
            )
    return result


def _placeholder(aws: Aws, name: str, wanted: _KubeconfigSpec) -> _Change:
    """Return a change with the right names and no endpoint, for check mode before the cluster is there."""
    arn = _arn(aws, name)
    access = Access(arn, wanted.context or arn, "", "", {}, wanted.namespace)
    return lambda document: with_access(document, access, make_current=wanted.make_current)


def _removal(aws: Aws, name: str, wanted: _KubeconfigSpec) -> _Change:
    arn = _arn(aws, name)
    return lambda document: without_access(document, arn, wanted.context)


def _arn(aws: Aws, name: str) -> str:
    """Return the cluster's ARN without reading it, as the cluster may be gone or not made yet."""
    return f"arn:{aws.partition}:eks:{aws.region}:{aws.identity()['Account']}:cluster/{name}"


def _has_endpoint(cluster: Json) -> bool:
    return bool(cluster.get("endpoint") and cluster.get("certificateAuthority", {}).get("data"))


def _file_of(path: str, present: bool) -> str | None:
    """Return the file that `path` names, or None if there is nothing to remove.

    A file with a colon in its name reads as a list once it is gone.
    """
    try:
        return one_file(path)
    except SeveralFiles as error:
        if present or error.any_exists:
            raise
        return None


def _edit(context: Context, path: str, change: _Change, *, add: bool) -> tuple[Json, Json]:
    """Return the document as it was, and the task's result."""
    edit = edit_file(path, change, context.deadline, check_mode=context.check_mode, add=add)
    sides = {"before": outline(edit.before), "after": outline(edit.after)}
    diff = {"diff": about(f"kubeconfig {path}", sides)} if edit.changed else {}
    return edit.before, {"changed": edit.changed, "path": path, **diff}


def clusters_in(path: str) -> list[str]:
    """Return the ARNs of the clusters that this collection has written to a kubeconfig. A bad file has none."""
    try:
        return own_clusters(parse(read_bounded(one_file(path)), path))
    except (InputError, OSError):
        return []

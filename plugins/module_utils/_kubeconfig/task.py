"""What eks_kubeconfig does."""

from __future__ import annotations

import os
from collections.abc import Callable

from .._aws.lookup import ClusterNotFound, find_cluster
from .._aws.session import Aws
from .._aws.token import Token, TokenSigner, authenticator_id
from .._cluster.wanted import cluster_name
from .._errors import InputError, NodereadyError
from .._nodegroup.spelling import text
from .._run import Run
from .credentials import exec_user, needs_token, token_to_embed
from .document import Json
from .entries import USER_PREFIX, Access, entry, outline, with_access, without_access
from .store import edit_file


def manage_kubeconfig(run: Run) -> Json:
    name, path = cluster_name(run.params["cluster_name"]), run.params["path"]
    path = os.path.abspath(path) if path else None
    aws = Aws(run)
    if run.params["state"] == "absent":
        return _remove(run, aws, name, path)
    cluster = find_cluster(aws, name)
    if cluster is None:
        if not run.check_mode:
            raise ClusterNotFound(name, aws.region)
        run.changed = bool(path)
        return {"path": path} if path else {}
    if not cluster.get("endpoint") or not cluster.get("certificateAuthority", {}).get("data"):
        raise NodereadyError(f"Cluster {name} is {cluster['status']} and has no Kubernetes endpoint.")
    return _add(run, aws, cluster, path)


def _add(run: Run, aws: Aws, cluster: Json, path: str | None) -> Json:
    context = text(run.params["context"]) or cluster["arn"]
    auth = _choose_auth(run, aws)
    fresh = TokenSigner(aws, cluster).sign() if auth == "token" else None

    def token_in(document: Json) -> Token | None:
        if fresh is None or entry(document, "contexts", context).get("cluster") != cluster["arn"]:
            return fresh
        return token_to_embed(entry(document, "users", USER_PREFIX + context).get("token"), fresh)

    def add(document: Json) -> Json:
        token = token_in(document)
        user = {"token": token.value} if token else exec_user(aws, authenticator_id(cluster), run.params["profile"])
        authority, namespace = cluster["certificateAuthority"]["data"], text(run.params["namespace"])
        access = Access(cluster["arn"], context, cluster["endpoint"], authority, user, namespace)
        return with_access(document, access, make_current=run.params["set_current_context"])

    before, result = _edit(run, path, add, add=True) if path else ({}, {"kubeconfig": add({})})
    result.update(context=context, auth=auth, server=cluster["endpoint"])
    if token := token_in(before):
        result["expires_at"] = token.expires.isoformat()
        if run.params["auth"] == "auto":
            run.warn(
                f"The AWS credentials exist only in this task, so the kubeconfig holds a token that expires at "
                f"{result['expires_at']}. Use a profile for one that lasts, or set auth to token to accept this."
            )
    return result


def _choose_auth(run: Run, aws: Aws) -> str:
    auth: str = run.params["auth"]
    if auth == "token" or not needs_token(aws, run.params["access_key"]):
        return "exec" if auth == "auto" else auth
    if auth == "exec":
        run.warn("The AWS credentials exist only in this task and are not stored, so helm will need its own.")
    return "token" if auth == "auto" else auth


def _remove(run: Run, aws: Aws, name: str, path: str | None) -> Json:
    if not path:
        raise InputError("state is absent, so path must name the kubeconfig to remove the cluster from.")
    # The cluster is usually gone by now, so its ARN cannot be read.
    arn = f"arn:{aws.partition}:eks:{aws.region}:{aws.identity()['Account']}:cluster/{name}"
    return _edit(run, path, lambda document: without_access(document, arn, text(run.params["context"])), add=False)[1]


def _edit(run: Run, path: str, change: Callable[[Json], Json], *, add: bool) -> tuple[Json, Json]:
    """The document as it was, and the task's result."""
    edit = edit_file(path, change, run.deadline, check_mode=run.check_mode, add=add)
    run.changed = edit.changed
    diff = {"diff": {"before": outline(edit.before), "after": outline(edit.after)}} if edit.changed else {}
    return edit.before, {"path": path, **diff}

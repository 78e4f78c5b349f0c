"""What eks_export does."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from ..._aws.lookup import find_cluster
from ..._aws.target import connect_aws
from ..._core.context import Context, Reporter
from ..._core.diffs import about
from ..._core.errors import InputError, NodereadyError
from ..._core.files import locked, replace_file
from ..._core.secrets import scrub
from ..._core.values import Json, cluster_name
from ..live import no_such_cluster
from ..task import plan_role
from .document import document, is_export_of, is_unedited
from .owners import other_owners, terraform_steps
from .survey import survey
from .variables import as_variables, shared_tags

_SIZES = (
    "initial_size only sizes a new group, as an autoscaler may own the size. To set it on each run, use desired_size."
)


def export_cluster(params: Json, context: Context) -> Json:
    """Return the cluster as variables, and write them to `dest` if that is given. AWS and Kubernetes are only read."""
    name = cluster_name(params["cluster_name"])
    file = Path(params["dest"]).resolve() if params["dest"] else None
    if file and params["dest"].endswith("/"):
        raise InputError(f"{params['dest']} is a folder. Name the file, such as {name}.yml in it.")
    before = _replaceable(file) if file else ""
    aws = connect_aws(params, context)
    if (cluster := find_cluster(aws, name)) is None:
        raise InputError(no_such_cluster(aws, name))
    if cluster["status"] not in ("ACTIVE", "UPDATING"):
        raise InputError(f"Cluster {name} is {cluster['status']}, so it was not exported.")
    place = {"region": aws.region, "account": aws.identity()["Account"]}
    if before.strip() and not is_export_of(before, name, place):
        raise InputError(f"{file} is the export of another cluster, so it was left alone. Name another file.")
    found = survey(aws, cluster)
    # Only the plan knows all that eks_tags would reach.
    for tags in ([shared] if (shared := shared_tags(found)) else []) + [{}]:
        variables, left_out = as_variables(found, place, tags)
        if not (pending := _first_run(params, context, variables)):
            break
    owners, unread = other_owners(found), sorted(found.unread)
    releases = list(found.inside.releases)
    text = document(
        variables,
        {
            "Before you edit:": [_SIZES] if found.groups else [],
            "A run with this file would still do this:": pending,
            "Not stated here. It stays as it is:": left_out,
            "Not read:": unread,
            "Helm releases. To keep one with the role, list it in eks_releases with its chart and values:": [
                "{namespace}/{name}: {chart} {version}, {status}".format(**each) for each in releases
            ],
            "Other owners:": owners,
            "If Terraform made this cluster:": [] if owners or found.live.created else [terraform_steps(found)],
        },
    )
    if unread and before.strip() and text != before:
        raise NodereadyError(f"{file} was left alone, as this export would be incomplete. {' '.join(unread)}")
    for line in (*owners, *unread, *(f"With the export, the role would still: {each}" for each in pending)):
        context.warn(line)
    result = {
        "variables": variables,
        "content": text,
        "verified": not pending and not unread,
        "pending": pending,
        "left_out": left_out,
        "releases": releases,
        "owners": owners,
        "msg": f"Cluster {name} is exported{f' to {file}' if file else ''}. "
        + ("It is incomplete: the warnings say what could not be read. " if unread else "")
        + (
            "The role would still change or refuse something."
            if pending
            else "With it, the role changes nothing in the cluster."
        ),
    }
    if file is None or text == before:
        return result
    if not context.check_mode:
        _write(file, text, context)
    return {**result, "changed": True, "diff": about(str(file), {"before": before, "after": text})}


def _first_run(params: Json, context: Context, variables: Json) -> list[str]:
    """Return what the role would change or refuse with these variables. It writes no kubeconfig for this."""
    stated = {"variables": json.dumps({**variables, "eks_kubeconfig": ""}), "notes": None, "unstated": None}
    try:
        return list(plan_role({**params, **stated}, replace(context, check_mode=True, reporter=Reporter()))["changes"])
    except InputError as error:
        return [scrub(str(error))]


def _replaceable(file: Path) -> str:
    """Return what the file holds. Raise InputError if that is someone's work."""
    try:
        text = file.read_text("utf-8", "replace")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    if text.strip() and not is_unedited(text):
        raise InputError(f"{file} is no export, or has been edited since, so it was left alone. Name another file.")
    return text


def _write(file: Path, text: str, context: Context) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with locked(file.parent, context.deadline):
            replace_file(file, text.encode(errors="replace"))
    except OSError as error:
        raise NodereadyError(f"{file} cannot be written: {error.strerror}.") from None

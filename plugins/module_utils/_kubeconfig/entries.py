"""Adds and removes one cluster's entries in a kubeconfig document. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._errors import InputError
from .document import SECTIONS, Json

# Stored format: a user entry with this prefix, and each context that uses it, is this collection's.
USER_PREFIX = "nodeready.aws/"
_REPLACED_BY_CA_DATA = ("certificate-authority", "insecure-skip-tls-verify")


@dataclass(frozen=True)
class Access:
    """The way into one cluster. Its cluster entry is named by the ARN, as the AWS CLI names it."""

    arn: str
    context: str
    server: str
    authority: str
    user: Json = field(repr=False)
    namespace: str | None = None


def entry(document: Json, section: str, name: str) -> Json:
    """The body of the named entry, or an empty one."""
    named = (item for item in document.get(section) or [] if str(item.get("name")) == name)
    return next((item.get(SECTIONS[section]) or {} for item in named), {})


def with_access(document: Json, access: Access, *, make_current: bool) -> Json:
    """What the user has added to these entries, such as a proxy-url or a namespace, stays."""
    context = entry(document, "contexts", access.context)
    if context and context.get("cluster") != access.arn and not _is_ours(context):
        raise InputError(
            f"The kubeconfig's context {access.context} belongs to the cluster {context.get('cluster')}: "
            "choose another context name, or remove that one."
        )
    user = USER_PREFIX + access.context
    cluster = {
        key: value for key, value in entry(document, "clusters", access.arn).items() if key not in _REPLACED_BY_CA_DATA
    }
    cluster.update({"server": access.server, "certificate-authority-data": access.authority})
    namespace = {"namespace": access.namespace} if access.namespace else {}
    updated = {"apiVersion": "v1", "kind": "Config", **document}
    _put(updated, "clusters", access.arn, cluster)
    _put(updated, "contexts", access.context, {**context, "cluster": access.arn, "user": user, **namespace})
    _put(updated, "users", user, access.user)
    if make_current or not updated.get("current-context"):
        updated["current-context"] = access.context
    return updated


def without_access(document: Json, arn: str, context: str | None) -> Json:
    """Drops this collection's contexts for the cluster (or the named one), and the entries that only they used."""

    def leaves(item: Json) -> bool:
        body = item.get("context") or {}
        return body.get("cluster") == arn and _is_ours(body) and context in (None, str(item.get("name")))

    leaving = [item for item in document.get("contexts") or [] if leaves(item)]
    if not leaving:
        return document
    updated = {**document, "contexts": [item for item in document["contexts"] if not leaves(item)]}
    for section, member in (("clusters", "cluster"), ("users", "user")):
        unused = _references(leaving, member) - _references(updated["contexts"], member)
        updated[section] = [item for item in document.get(section) or [] if str(item.get("name")) not in unused]
    if str(document.get("current-context")) in {str(item.get("name")) for item in leaving}:
        updated["current-context"] = ""
    return updated


def is_empty(document: Json) -> bool:
    return not any(value for key, value in document.items() if key not in ("apiVersion", "kind"))


def outline(document: Json) -> Json:
    """What a diff may show: no credentials, of this collection's users or anyone else's."""

    def by_name(section: str, *members: str) -> Json:
        names = (str(item.get("name")) for item in document.get(section) or [])
        return {
            name: {key: str(value) for key, value in entry(document, section, name).items() if key in members}
            for name in names
        }

    return {
        "current-context": str(document.get("current-context") or ""),
        "clusters": by_name("clusters", "server"),
        "contexts": by_name("contexts", "cluster", "user", "namespace"),
        "users": {name: sorted(map(str, entry(document, "users", name))) for name in by_name("users")},
    }


def _is_ours(context: Json) -> bool:
    return str(context.get("user")).startswith(USER_PREFIX)


def _references(contexts: list[Json], member: str) -> set[str]:
    return {str((item.get("context") or {}).get(member)) for item in contexts}


def _put(document: Json, section: str, name: str, body: Json) -> None:
    items = list(document.get(section) or [])
    index = next((index for index, item in enumerate(items) if str(item.get("name")) == name), len(items))
    items[index : index + 1] = [{"name": name, SECTIONS[section]: body}]
    document[section] = items

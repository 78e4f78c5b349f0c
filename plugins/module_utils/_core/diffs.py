"""The headings of what `--diff` shows. Pure."""

from __future__ import annotations

from .values import Json, JsonView

_HEADERS = ("before_header", "after_header")


def about(subject: str, diff: JsonView) -> Json:
    """Return a diff with the name of its object."""
    return {**diff, **dict.fromkeys(_HEADERS, subject)}


def listed_diffs(result: JsonView) -> list[Json]:
    """Return a result's diffs, of which Ansible takes one or a list."""
    found = result.get("diff") or []
    return found if isinstance(found, list) else [found]


def in_cluster(cluster: object, result: Json) -> Json:
    """Return a result with the cluster's name in each heading, as a play may show the changes of several."""
    if not cluster or not result.get("diff"):
        return result
    named = [
        {**diff, **{key: f"cluster {cluster}: {diff[key]}" for key in _HEADERS if key in diff}}
        for diff in listed_diffs(result)
    ]
    return {**result, "diff": named if isinstance(result["diff"], list) else named[0]}

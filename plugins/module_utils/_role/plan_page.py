"""The role's plan as Markdown, for a pull request. Pure."""

from __future__ import annotations

import difflib
import html
import re
from collections.abc import Iterator, Sequence

from .._core.report_formats import as_code, as_prose
from .._core.text import counted
from .._core.values import JsonView
from .._core.yaml_writer import dump

# GitHub takes a comment of 65,536 characters.
_MOST_CHARACTERS = 55_000
_MOST_LINES = 150


def plan_page(plans: Sequence[JsonView]) -> str:
    """Return a section for each cluster: what changes, what stands in the way, and each object's diff."""
    return "\n".join(line for each in plans for line in _section(each, _MOST_CHARACTERS // len(plans)))


def _section(plan: JsonView, room: int) -> Iterator[str]:
    place = f" in {plan['region']} of account {plan['account']}" if plan.get("account") else ""
    yield from (f"## Cluster {as_code(plan['name'])}{place}", "", f"**{_verdict(plan)}**", "")
    if plan["failure"]:
        yield from (*_fenced("text", plan["failure"].splitlines()), "")
    for heading, key in (("Changes", "changes"), ("Warnings", "warnings"), ("Left as it is", "unlisted")):
        if plan[key]:
            yield from (f"### {heading}", "", *(f"- {as_prose(line)}" for line in dict.fromkeys(plan[key])), "")
    diffs = [(each.get("after_header", ""), lines, each) for each in plan["diffs"] if (lines := list(_lines(each)))]
    # What changes in place says more than what is new, so it gets the room first.
    shown = set()
    for index in sorted(range(len(diffs)), key=lambda x: not diffs[x][2].get("before")):
        if (size := sum(len(line) + 1 for line in diffs[index][1][:_MOST_LINES]) + 200) <= room:
            room -= size
            shown.add(index)
    yield from ("### Objects", "") if diffs else ()
    for index, (heading, lines, diff) in enumerate(diffs):
        if index in shown:
            yield from _details(heading, lines, is_open=bool(diff.get("before") and diff.get("after")))
    if len(shown) < len(diffs):
        yield from (f"There is no room for {counted(len(diffs) - len(shown), 'more object')}. `--diff` shows all.", "")


def _verdict(plan: JsonView) -> str:
    changes = counted(len(set(plan["changes"])), "change") if plan["changes"] else "no change"
    if plan["failure"]:
        return "It would fail." if plan["check_mode"] else "It has failed."
    if plan["waiting"]:
        return f"This is not the whole run: {counted(plan['waiting'], 'task')} did not end."
    return f"A run would make {changes}." if plan["check_mode"] else f"The run has made {changes}."


def _lines(diff: JsonView) -> Iterator[str]:
    sides = (diff.get(key) or "" for key in ("before", "after"))
    before, after = ((each if isinstance(each, str) else dump(each).decode()).splitlines() for each in sides)
    for line in list(difflib.unified_diff(before, after, lineterm=""))[2:]:
        yield "@@" if line.startswith("@@") else line


def _details(heading: str, lines: Sequence[str], *, is_open: bool) -> Iterator[str]:
    body = list(lines[1 : _MOST_LINES + 1])
    body += [f"@@ {len(lines) - 1 - len(body)} more lines"] if len(lines) - 1 > len(body) else []
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    name = html.escape(" ".join(heading.split()))
    yield from (f"<details{' open' if is_open else ''}><summary><code>{name}</code> +{added} -{removed}</summary>", "")
    yield from (*_fenced("diff", body), "", "</details>", "")


def _fenced(language: str, lines: Sequence[str]) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    return [f"{fence}{language}", *lines, fence]

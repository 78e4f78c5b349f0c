"""A verdict as Markdown, JUnit and JSON. Whatever the cluster has said stays text in each. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .findings import ERROR
from .values import Json

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
# GitHub makes these a link, a mention or an emoji even when they are escaped.
_LINKED = re.compile(r"://|www\.|@|#\d|GH-\d|:[\w+-]+:", re.IGNORECASE)
_COMMAND = re.compile(r"`([^`]+)`|((?<=: )kubectl [^`]+$)")
_NOT_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_NAMES_SHOWN = 10


def as_json(title: str, result: Json) -> str:
    """Return the task's result, with what it is about and its `time`."""
    return json.dumps({"title": title, **result}, indent=2) + "\n"


def as_markdown(title: str, result: Json) -> str:
    """Return a page for a pull request: the verdict, each root cause with its effects, and what went unchecked."""
    findings = [each for each in result["findings"] if not each["ignored"]]
    lines = [f"## {as_prose(title)}", "", f"**{as_prose(result['msg'].partition(chr(10))[0])}**"]
    sections = {
        "Root causes": [each for each in findings if each["severity"] == ERROR and not each["caused_by"]],
        "As a result": [each for each in findings if each["severity"] == ERROR and each["caused_by"]],
        "Warnings": [each for each in findings if each["severity"] != ERROR],
        "Ignored": [each for each in result["findings"] if each["ignored"]],
    }
    for heading, listed in sections.items():
        lines += ["", f"### {heading}", "", *(line for each in listed for line in _item(each))] if listed else []
    if suggested := result.get("suggested_nodegroups"):
        lines += ["", "### Suggested node groups", "", *(f"- {as_code(json.dumps(each))}" for each in suggested)]
    if skipped := [each for each in result["checks"] if each["status"] == "skipped"]:
        lines += [
            "",
            "### Not checked",
            "",
            *(f"- {as_code(each['name'])}: {as_prose(each['reason'])}" for each in skipped),
        ]
    passed = sum(each["status"] == "passed" for each in result["checks"])
    return "\n".join(
        [*lines, "", f"{passed} of {len(result['checks'])} checks passed, at {as_code(result['time'])}.", ""]
    )


def _item(finding: Json) -> Iterator[str]:
    yield f"- {as_code(finding['object'])} ({as_code(finding['code'])}): {as_prose(finding['message'])}"
    if causes := finding["caused_by"]:
        yield f"  - **Caused by:** {_codes([each['object'] for each in causes])}"
    else:
        yield f"  - **Fix:** {_with_commands(finding['remedy'])}"


def _codes(names: Sequence[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(map(as_code, names[:_NAMES_SHOWN])) + (f" and {rest} more" if rest > 0 else "")


def as_prose(text: str) -> str:
    """Return text for Markdown, in which nothing is markup or a link."""
    return " ".join(as_code(word) if _LINKED.search(word) else _MARKUP.sub(r"\\\g<0>", word) for word in text.split())


def as_code(text: str) -> str:
    """Return text as Markdown's code."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}" if "`" in text else f"`{' '.join(text.split())}`"


def _with_commands(remedy: str) -> str:
    parts, position = [], 0
    for command in _COMMAND.finditer(remedy):
        parts += [as_prose(remedy[position : command.start()]), as_code(command[1] or command[2])]
        position = command.end()
    joined = ""
    for part in filter(None, [*parts, as_prose(remedy[position:])]):
        joined += part if not joined or part[0] in ".," else f" {part}"
    return joined


def as_junit(title: str, result: Json) -> str:
    """Return a test suite with a case for each check. A finding that belongs to none is in the case `verdict`."""
    suite = Element("testsuite", name=title, timestamp=result["time"])
    cases = {each["name"]: each["reason"] for each in result["checks"]}
    cases |= {"verdict": ""} if any(each["check"] not in cases for each in result["findings"]) else {}
    for name, reason in cases.items():
        own = [each for each in result["findings"] if (each["check"] if each["check"] in cases else "verdict") == name]
        errors = [each for each in own if each["severity"] == ERROR]
        case = SubElement(suite, "testcase", classname=title, name=name)
        if errors:
            SubElement(case, "failure", type=errors[0]["code"], message=errors[0]["message"]).text = _plain(errors)
        elif reason:
            SubElement(case, "skipped", message=reason)
        if warnings := [each for each in own if each["severity"] != ERROR]:
            SubElement(case, "system-out").text = _plain(warnings)
    counts = {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped", "errors": "*/error"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + _NOT_IN_XML.sub("?", tostring(root, "unicode")) + "\n"


def _plain(findings: Sequence[Json]) -> str:
    return "\n".join(f"[{x['code']}] {x['object']}: {x['message']}\n  Fix: {x['remedy']}" for x in findings)

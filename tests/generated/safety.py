"""The table of docs/reference/safety.md, from each Write in the source."""

import importlib
import re

from ansible_collections.nodeready.aws.plugins.module_utils._core.writes import Write

from .calls import PLUGINS

_TABLE = re.compile(r"(?<=<!-- The table is made by `make generate`. -->\n).*?(?=\n\n)", re.DOTALL)


def declared_writes():
    """Each Write by its name, in the order of the source's folders."""
    found = {}
    for path in sorted(PLUGINS.rglob("*.py")):
        if names := re.findall(r"^(\w+) = Write\(", path.read_text(), re.MULTILINE):
            parts = path.relative_to(PLUGINS).with_suffix("").parts
            module = importlib.import_module(".".join(("ansible_collections.nodeready.aws.plugins", *parts)))
            found |= {f"{parts[1]}.{name}": getattr(module, name) for name in names}
    assert all(isinstance(each, Write) for each in found.values())
    return found


def _row(write):
    losses = "; ".join(f"{what} ([`{code}`](findings.md#{code}))" for code, what in write.losses.items())
    calls = ", ".join(f"`{call}`" for call in write.calls)
    return f"| {write.asked_by} | {write.effect} | {losses[:1].upper()}{losses[1:]} | {calls} |"


def safety_page(page):
    head = ["| Asked for by | What it does | Refused if it would take | Calls |", "|---|---|---|---|"]
    table = "\n".join([*head, *map(_row, declared_writes().values())])
    return _TABLE.sub(lambda found: table, page.read_text())

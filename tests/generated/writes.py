"""The page docs/reference/writes.md, from each Write in the source."""

import importlib
import re

from ansible_collections.nodeready.aws.plugins.module_utils._core.writes import Write

from .calls import PLUGINS

_INTRODUCTION = """<!-- Made by `make generate` from each Write in the source. -->
# Destructive writes

Apart from reads and creations, the collection sends only these calls. Each is refused if it would
take what the third column names. To [accept that loss](safety.md#checks-before-a-write), put its code in `ignore`.

| Asked for by | What it does | Refused if it would take | Calls |
|---|---|---|---|
"""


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


def writes_page():
    return _INTRODUCTION + "".join(f"{_row(write)}\n" for write in declared_writes().values())

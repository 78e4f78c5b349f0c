"""The docs keep up with the code."""

import ast
import re
from pathlib import Path

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.code_names import CODE_NAMES
from tests.generated import FILES

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "roles" / "eks" / "README.md"]


def finding_codes():
    """Every string literal that can be the first argument of a Finding."""
    for source in (ROOT / "plugins").rglob("*.py"):
        for call in ast.walk(ast.parse(source.read_text())):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "Finding" and call.args:
                first = call.args[0]
                options = (first.body, first.orelse) if isinstance(first, ast.IfExp) else (first,)
                yield from (each.value for each in options if isinstance(each, ast.Constant))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_generated_files_are_current(path):
    assert path.read_text() == FILES[path](), "Run `make generate`."


def test_the_declared_codes_are_those_that_checks_report():
    assert len(CODE_NAMES) == len(set(CODE_NAMES))
    assert set(finding_codes()) - set(CODE_NAMES) == set()
    sources = "".join(path.read_text() for path in (ROOT / "plugins").rglob("*.py") if path.name != "code_names.py")
    assert [code for code in CODE_NAMES if sources.count(f'"{code}"') < 2] == []


def test_every_code_is_named_by_a_test():
    files = (path for pattern in ("test_*.py", "doctor/faults/*.py") for path in (ROOT / "tests").rglob(pattern))
    tests = "".join(path.read_text() for path in files)
    assert [code for code in CODE_NAMES if not re.search(rf"\b{code}\b", tests)] == []


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []

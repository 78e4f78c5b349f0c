"""The site's checks can fail. `make docs` builds the real one."""

import subprocess

import pytest

from tests.site import add_manual, render
from tests.site.links import faults


def built(folder, **pages):
    (folder / "docs").mkdir()
    for name, text in {"README": "# Front\n\n## Guides\n\n[One](one.md)\n", **pages}.items():
        (folder / "docs" / f"{name}.md").write_text(text)
    add_manual(folder / "docs", folder / "source")
    render(folder / "source", folder / "site")
    return folder / "site"


def test_sphinx_refuses_a_broken_link_a_broken_anchor_and_a_page_that_is_not_listed(tmp_path, capfd):
    links = "[a](gone.md) [b](two.md#nowhere) [c](two.md#two) [d](../plugins/modules/eks_gone.py)"
    with pytest.raises(subprocess.CalledProcessError):
        built(tmp_path, one=f"# One\n\n{links}\n", two="# Two\n")
    warnings = [line for line in capfd.readouterr().err.splitlines() if "WARNING" in line]
    causes = ("'gone", "nowhere", "eks_gone_module", "isn't included in any toctree")
    assert [sum(cause in line for line in warnings) for cause in causes] == [1, 1, 1, 1] and len(warnings) == 4


def test_links_that_sphinx_does_not_see_are_checked_in_the_built_pages(tmp_path):
    links = "".join(f'<a href="{link}">x</a>' for link in ("gone.html", "index.html#nowhere", "index.html#guides"))
    site = built(tmp_path, one=f'# One\n\n{links}<img src="https://example.com/a.png">\n')
    assert faults(site) == [
        "one.html: gone.html does not exist",
        "one.html: https://example.com/a.png is on another host",
        "one.html: index.html#nowhere has no such anchor",
    ]

"""`make docs`: builds the manual, the plugins' pages and the changelog as a site. See docs/maintainers/testing.md."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.checkout import extra_environment

HERE = Path(__file__).resolve().parent
# The links by which a page leaves docs/, and where each leads on the site.
_OUTSIDE = {
    r"(?:\.\./)+plugins/modules/(\w+)\.py": r"/plugins/\1_module.rst",
    r"(?:\.\./)+plugins/(inventory|filter)/(\w+)\.py": r"/plugins/\2_\1.rst",
    r"\.\./plugins": "/plugins/index.rst",
    r"(?:\.\./)+CHANGELOG\.rst": "/changelog.rst",
}
# galaxy.yml must name a repository, and the project has none yet.
_REPOSITORY_LINK = re.compile(r"(?:^Collection links\n~+\n\n)?^\.\. ansible-links::\n\n(?:  .*\n)+", re.MULTILINE)


def _run(program, *arguments):
    command = [extra_environment(HERE / "requirements.txt") / "bin" / program, *arguments]
    return subprocess.run(command, check=True)


def _menu(front_page):
    """A table of contents for each section, with the pages that it links. Sphinx warns of a page that is in none."""
    for title, text in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", front_page, re.MULTILINE):
        pages = "\n".join(re.findall(r"\]\(([\w/-]+)\.(?:md|rst)\)", text))
        yield f"\n```{{toctree}}\n:caption: {title}\n:hidden:\n\n{pages}\n```\n"


def add_manual(docs, source):
    shutil.copytree(docs, source, dirs_exist_ok=True)
    for page in source.rglob("*.md"):
        text = page.read_text()
        for link, target in _OUTSIDE.items():
            text = re.sub(rf"\]\({link}\)", f"]({target})", text)
        page.write_text(text)
    index = (source / "README.md").rename(source / "index.md")
    text = index.read_text()
    index.write_text(text + "".join(_menu(text)))


def add_plugins(source):
    folder = source / "plugins"
    folder.mkdir(mode=0o700)  # antsibull-docs refuses a folder that others may write to.
    options = ("--use-current", "--squash-hierarchy", "--fail-on-error", "--dest-dir", folder)
    _run("antsibull-docs", "--config-file", HERE / "antsibull-docs.cfg", "collection", *options, "nodeready.aws")
    for page in folder.glob("*.rst"):
        text = _REPOSITORY_LINK.sub("", page.read_text())
        text = re.sub(r"(?m)^(\S.*) -- ", "\\1 \N{EN DASH} ", text)  # In titles and lists, and not in examples.
        page.write_text(text.replace("Nodeready.Aws\n=============", "Modules and plugins\n==================="))


def render(source, site):
    shutil.rmtree(site, ignore_errors=True)
    options = ("--quiet", "--fail-on-warning", "--jobs", str(min(os.cpu_count() or 1, 4)))
    _run("sphinx-build", *options, "--conf-dir", HERE, "--doctree-dir", source / ".doctrees", source, site)

"""Copies of the working tree, for the tools that refuse a symbolic link or must not see the checkout."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODULES = sorted(path.stem for path in (ROOT / "plugins" / "modules").glob("*.py"))
# The commits of the releases, oldest first.
RELEASES = ("5a7e319", "a6a0541")
RELEASE = RELEASES[-1]
_NOT_SOURCE = shutil.ignore_patterns(".git", ".ansible", ".*_cache", "__pycache__", ".venv", "venv", "build")


def copy_checkout(destination):
    """The copy is a repository of its own, since ansible-test sees no file in a folder that an outer one ignores."""
    shutil.copytree(ROOT, destination, ignore=_NOT_SOURCE, symlinks=True)
    subprocess.run(["git", "init", "--quiet", destination], check=True)
    return destination


def export_release(collections, commit=RELEASE):
    """Unpacks what the release shipped into a folder of collections, and returns the collection's root."""
    folders = ("docs", "meta", "playbooks", "plugins", "roles")
    archive = subprocess.run(["git", "archive", commit, *folders], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise RuntimeError(
            f"This needs the released commit {commit}, and git says: {archive.stderr.decode().strip()}\n"
            "In a shallow clone, run `git fetch --unshallow`."
        )
    root = collections / "ansible_collections" / "nodeready" / "aws"
    root.mkdir(parents=True)
    subprocess.run(["tar", "-xf", "-"], cwd=root, input=archive.stdout, check=True)
    return root


def extra_environment(file, *python_version):
    """The prefix of a virtual or conda environment that holds what `file` lists, installed on first use."""
    command = [ROOT / "scripts" / "env-for", file, *python_version]
    return Path(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.rstrip("\n"))

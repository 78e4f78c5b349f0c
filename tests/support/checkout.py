"""Copies of the working tree, for the tools that refuse a symbolic link or must not see the checkout."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODULES = sorted(path.stem for path in (ROOT / "plugins" / "modules").glob("*.py"))
_NOT_SOURCE = shutil.ignore_patterns(".git", ".ansible", ".*_cache", "__pycache__", ".venv", "venv")


def copy_checkout(destination):
    """The copy is a repository of its own, since ansible-test sees no file in a folder that an outer one ignores."""
    shutil.copytree(ROOT, destination, ignore=_NOT_SOURCE, symlinks=True)
    subprocess.run(["git", "init", "--quiet", destination], check=True)
    return destination


def extra_environment(file, *python_version):
    """The prefix of a virtual or conda environment that holds what `file` lists, installed on first use."""
    command = [ROOT / "scripts" / "env-for", file, *python_version]
    return Path(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.rstrip("\n"))

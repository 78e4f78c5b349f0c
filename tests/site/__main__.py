import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.checkout import ROOT

from . import add_manual, add_plugins, render
from .links import faults

SITE = ROOT / "build" / "site"

with tempfile.TemporaryDirectory() as folder:
    source = Path(folder)
    add_manual(ROOT / "docs", source)
    shutil.copy(ROOT / "CHANGELOG.rst", source / "changelog.rst")
    try:
        add_plugins(source)
        render(source, SITE)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{Path(error.cmd[0]).name} failed.")
if found := faults(SITE):
    sys.exit("\n".join(found))
print(f"The site is in {SITE.relative_to(ROOT)}.")

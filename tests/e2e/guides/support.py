"""Takes the playbooks out of the guides, so that what the docs show is what runs."""

import contextlib
import functools
import http.server
import re
import subprocess
import threading
from pathlib import Path

import yaml

from tests.sandbox.processes import find_program

from ..release.tasks import packed

GUIDES = Path(__file__).resolve().parents[3] / "docs" / "guides"


def blocks_of(page):
    return re.findall(r"^```yaml\n(.*?)^```", (GUIDES / page).read_text(), re.MULTILINE | re.DOTALL)


def playbooks_of(page):
    """Each YAML block of the page that is a whole playbook."""
    return [block for block in map(yaml.safe_load, blocks_of(page)) if isinstance(block, list) and "hosts" in block[0]]


@contextlib.contextmanager
def served(folder, handler=http.server.SimpleHTTPRequestHandler):
    """The URL of a chart repository with the archives in a folder."""
    subprocess.run([find_program("helm"), "repo", "index", folder], check=True)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def repository(folder, name, version="1.0.0"):
    """The same, in which the chart `web` has this name."""
    packed(folder, name, version=version)
    return served(folder)

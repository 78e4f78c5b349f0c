"""Fixtures on the sandbox, which docs/maintainers/sandbox.md describes."""

import functools
import gc
import os

import pytest
from botocore.loaders import JSONFileLoader

from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from tests.sandbox import Sandbox
from tests.sandbox.loopback import is_ambient
from tests.sandbox.playbook import Playbooks

# The cores limit these tests, so spend memory: Go collects less often, and botocore parses each model once.
os.environ.setdefault("GOGC", "400")
JSONFileLoader.load_file = staticmethod(functools.cache(JSONFileLoader().load_file))


@pytest.fixture(scope="session")
def running_sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def sandbox(running_sandbox, monkeypatch, tmp_path_factory):
    """An empty account, which is the only one that os.environ leads to. HOME is an empty directory."""
    for name in filter(is_ambient, list(os.environ)):
        monkeypatch.delenv(name)
    for name, value in {**running_sandbox.env, "HOME": str(tmp_path_factory.mktemp("home"))}.items():
        monkeypatch.setenv(name, value)
    # The real controllers must replace a pod within this time, also on a loaded machine.
    running_sandbox.timing.drain_timeout = 60
    yield running_sandbox
    try:
        running_sandbox.check()
    finally:
        running_sandbox.reset()
        # Modules that ran in this process leave their connections to the collector. Freezing the rest keeps it quick.
        gc.collect()
        gc.freeze()


@pytest.fixture
def cluster(sandbox):
    """The ACTIVE cluster `test`, with no nodes."""
    return sandbox.create_cluster("test")


@pytest.fixture
def ready_cluster(cluster):
    """The same, with two Ready nodes in the group `general`, and DNS up."""
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    return cluster


@pytest.fixture
def playbook(sandbox, tmp_path_factory):
    """Runs ansible-playbook against the sandbox."""
    playbooks = Playbooks(tmp_path_factory.mktemp("playbooks"))
    yield playbooks
    playbooks.close()


@pytest.fixture
def progress(monkeypatch):
    """The progress lines of the modules that run in this process."""
    lines = []
    monkeypatch.setattr(Context, "progress", lambda context, line: lines.append(line))
    return lines

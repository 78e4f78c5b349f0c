import json
import os
import shlex

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.target import connect_aws
from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline

from ..clock import FakeClock
from ..scripted import only_server
from .samples import KEYS, NO_KEYS


@pytest.fixture
def server(monkeypatch):
    with only_server(monkeypatch) as server:
        yield server


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def connect(server, clock, monkeypatch, tmp_path):
    """Connects to the scripted server with dummy keys. The machine's own AWS settings are hidden."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def connect(seconds=600, **options):
        params = {**KEYS, "region": "us-east-2", "endpoint_url": server.url, **options}
        return connect_aws(params, Context(Deadline(seconds, clock)))

    return connect


@pytest.fixture
def expired_profile(connect, tmp_path):
    """The options for a profile whose credential_process gives dummy keys that have expired."""
    keys = {"AccessKeyId": KEYS["access_key"], "SecretAccessKey": KEYS["secret_key"]}
    output = tmp_path / "keys.json"
    output.write_text(json.dumps({"Version": 1, **keys, "Expiration": "2020-01-01T00:00:00Z"}))
    (tmp_path / "AWS_CONFIG_FILE").write_text(f"[profile old]\ncredential_process = cat {shlex.quote(str(output))}\n")
    return {**NO_KEYS, "profile": "old"}

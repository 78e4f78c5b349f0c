"""`make compat`: the oldest and the newest versions that the collection claims, each in an environment of its own."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.sandbox import CHARTS
from tests.sandbox.playbook import PlaybookResult
from tests.support.checkout import ROOT, extra_environment

HERE = Path(__file__).parent
SETS = {"oldest": ("3.10", HERE / "helm3.yml"), "newest": ("3.12", ROOT / "tests" / "sandbox" / "environment.yml")}


def requirements(path):
    return {line for line in path.read_text().splitlines() if not line.startswith("#")}


def test_the_oldest_set_is_what_the_collection_claims():
    core = yaml.safe_load((ROOT / "meta" / "runtime.yml").read_text())["requires_ansible"]
    claimed = {f"ansible-core{core}", *requirements(ROOT / "requirements.txt")}
    assert requirements(HERE / "oldest.txt") == {line.replace(">=", "==") for line in claimed}


@pytest.fixture(scope="module", params=SETS)
def programs(request):
    """The folders that go first on PATH. Installed before the sandbox hides HOME and the proxy."""
    python, helm = SETS[request.param]
    return [extra_environment(HERE / f"{request.param}.txt", python) / "bin", extra_environment(helm) / "bin"]


@pytest.mark.timeout(1800)
def test_a_cluster_is_created_used_and_deleted(programs, sandbox, tmp_path):
    environment = {**os.environ, "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]])}
    del environment["PYTHONPATH"]
    variables = {"eks_cluster_name": "ci", "eks_subnets": sandbox.subnets, "chart": str(CHARTS / "stateful")}

    def play(playbook, **more):
        command = [programs[0] / "ansible-playbook", playbook, "-e", json.dumps({**variables, **more})]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, **pipes)
        assert done.returncode == 0 and "DEPRECATION" not in done.stdout, done.stdout
        return PlaybookResult(done.returncode, done.stdout)

    created = play(HERE / "site.yml")
    assert re.search(r"^  general: ", created.output, re.MULTILINE), f"No progress line in:\n{created.output}"
    assert sandbox.cluster("ci").kube.get("StatefulSet", "db", "default")["status"]["readyReplicas"] >= 1
    sandbox.calls.clear()
    assert play(HERE / "site.yml").changed == 0
    assert not sandbox.calls.writes
    play("nodeready.aws.cluster", eks_state="absent")
    assert sandbox.client("eks").list_clusters()["clusters"] == []

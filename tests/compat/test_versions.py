"""`make compat`: the oldest and the newest versions that the collection claims, each in an environment of its own."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.e2e.role.support import passed
from tests.sandbox import CHARTS
from tests.sandbox.playbook import PlaybookResult
from tests.support.checkout import ROOT, extra_environment

pytestmark = pytest.mark.timeout(1800)  # The first test of a set installs it.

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


@pytest.fixture
def play(programs, sandbox, tmp_path):
    """Runs that set's ansible-playbook, with its helm on PATH."""

    def play(path, **variables):
        environment = {**os.environ, "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]])}
        del environment["PYTHONPATH"]
        command = [programs[0] / "ansible-playbook", path, "-e", json.dumps(variables, default=str)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, **pipes)
        assert "DEPRECATION" not in done.stdout, done.stdout
        return PlaybookResult(done.returncode, done.stdout)

    return play


def test_a_cluster_is_created_used_and_deleted(play, sandbox):
    variables = {"eks_cluster_name": "ci", "eks_subnets": sandbox.subnets, "chart": CHARTS / "stateful"}
    created = passed(play(HERE / "site.yml", **variables))
    assert re.search(r"^  general: ", created.output, re.MULTILINE), f"No progress line in:\n{created.output}"
    assert sandbox.cluster("ci").kube.get("StatefulSet", "db", "default")["status"]["readyReplicas"] >= 1
    sandbox.calls.clear()
    assert passed(play(HERE / "site.yml", **variables)).changed == 0
    assert not sandbox.calls.writes
    passed(play("nodeready.aws.cluster", **variables, eks_state="absent"))
    assert sandbox.client("eks").list_clusters()["clusters"] == []


def test_a_certificate_for_another_name_is_refused(play, sandbox, tmp_path):
    """urllib3 1 and 2 match names in different places."""
    kubeconfig = yaml.safe_load(Path(sandbox.create_cluster("ci").kubeconfig).read_text())
    kubeconfig["clusters"][0]["cluster"]["tls-server-name"] = "another.invalid"
    task = {"nodeready.aws.eks_cluster_ready": {"kubeconfig": kubeconfig, "wait": False}}
    (tmp_path / "gate.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    result = play(tmp_path / "gate.yml")
    assert result.rc != 0 and "is not trusted" in result.output, result.output

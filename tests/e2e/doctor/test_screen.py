"""What stays on the screen when a playbook ends red."""

import json

import pytest

from tests.sandbox import CHARTS
from tests.support.checkout import ROOT

from .support import await_pods, deploy

DOCTOR = {"nodeready.aws.eks_doctor": {"cluster_name": "test"}, "register": "seen"}


@pytest.fixture
def crashing(ready_cluster):
    ready_cluster.hold_pods("web")
    ready_cluster.set_log("web", "FATAL: no such table\n")
    return ready_cluster


def last_words(run):
    """The lines of the message that stands right before the recap."""
    shown = json.loads(run.output.rpartition("FAILED! => ")[2].partition("PLAY RECAP")[0])
    assert run.rc == 2 and set(shown) == {"changed", "msg"}, run.output
    return shown["msg"]


def test_the_doctor_ends_with_the_cause_in_lines(crashing, playbook):
    deploy(crashing, "web")
    await_pods(crashing, 1, "CrashLoop")
    lines = last_words(playbook(ROOT / "playbooks" / "doctor.yml", vars={"eks_cluster_name": "test"}))
    assert lines[-2:] == ["    | FATAL: no such table", "  Fix: Fix what its log shows."]


def test_so_does_a_mistyped_name(sandbox, playbook):
    (line,) = last_words(playbook(ROOT / "playbooks" / "doctor.yml", vars={"eks_cluster_name": "tset"}))
    assert "There is no EKS cluster named tset" in line


def test_a_release_ends_with_the_cause_in_lines(crashing, playbook):
    options = {"cluster_name": "test", "name": "web", "namespace": "default", "chart_ref": str(CHARTS / "web")}
    assert "    | FATAL: no such table" in last_words(playbook([{"nodeready.aws.eks_release": options}]))


def test_whoever_can_read_the_result_gets_all_of_it(cluster, playbook, tmp_path):
    def saw(name):
        return {"ansible.builtin.assert": {"that": f"{name}.findings[0].code == 'no_nodes'"}}

    rescued = {"block": [{"block": [DOCTOR]}], "rescue": [saw("ansible_failed_result")]}
    run = playbook(
        [rescued, DOCTOR | {"ignore_errors": True}, saw("seen"), {"block": [DOCTOR], "always": [saw("seen")]}]
    )
    assert run.output.count("All assertions passed") == 3, run.output
    assert '"findings": [' in playbook([DOCTOR], "-v").output
    assert '"findings": [' in playbook([DOCTOR], env={"ANSIBLE_CALLBACKS_ENABLED": "ansible.builtin.junit"}).output
    (tmp_path / "recorder.py").write_text(
        "from ansible.plugins.callback import CallbackBase\n"
        "class CallbackModule(CallbackBase):\n"
        "    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, 'notification', 'recorder'\n"
    )
    assert '"findings": [' in playbook([DOCTOR], env={"ANSIBLE_CALLBACK_PLUGINS": str(tmp_path)}).output

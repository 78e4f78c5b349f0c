"""The role and a fleet's doctor as jobs of ansible-runner, which is what AWX runs."""

import json
import signal
from collections import Counter
from itertools import dropwhile

import pytest

from tests.sandbox import wait_until

from ..faults.test_output import JSON_CALLBACK
from ..guides.support import playbooks_of
from ..role.support import assert_complete, variables
from .runner import Job, imported

ENDS = ("runner_on_ok", "runner_on_failed", "runner_on_skipped")
PLAN, EXAMINE = "Check all that can be known, and plan", "Examine the cluster"
DOCTOR = [{"ansible.builtin.import_playbook": "nodeready.aws.doctor"}]
ROLE = [{"ansible.builtin.import_playbook": "nodeready.aws.cluster"}]
# The play that keeps each cluster's verdict.
(KEEP,) = playbooks_of("ci.md")[1]


@pytest.fixture
def job(sandbox, tmp_path_factory):
    def start(plays, stated, env=(), **options):
        started.append(Job(tmp_path_factory.mktemp("job"), plays, stated, sandbox.env | dict(env), **options))
        return started[-1]

    started = []
    yield start
    for each in started:
        each.close()


def assert_intact(job, *secrets):
    """No event is missing or has run into another, together they are the plain output, and none holds a secret."""
    events = job.events
    assert [each["counter"] for each in events] == list(range(1, len(events) + 1))
    # Before the playbook starts, Ansible prints without a callback.
    played = dropwhile(lambda each: each["event"] != "playbook_on_start", events)
    assert [each for each in played if each.get("job_id") != 7 or "\x1b" in each["stdout"]] == []
    assert job.stdout.split() == " ".join(each["stdout"] for each in events).split()
    begun, ended = (Counter((x["host"], x["task_uuid"]) for x in job.data(*y)) for y in (["runner_on_start"], ENDS))
    assert begun == ended and events[-1]["event"] == "playbook_on_stats"
    assert [each for each in (*secrets, "k8s-aws-v1.aHR0") if each in json.dumps(events)] == []


def progress(job, task):
    """Each line of progress is an event of its own, under its task."""
    lines = (each for each in job.events if each["event"] == "verbose")
    return [each["stdout"].strip() for each in lines if each.get("event_data", {}).get("task") == task]


def test_the_role_is_cancelled_and_the_next_job_finishes_its_work(sandbox, job):
    sandbox.timing.node_boot = 600
    cancelled = job(ROLE, variables(sandbox))
    wait_until(lambda: "general: 0/2 nodes Ready" in cancelled.stdout, 180)
    assert len(cancelled.survivors()) >= 3  # ansible-runner, the playbook and its worker.
    cancelled.worker.send_signal(signal.SIGINT)
    assert cancelled.wait() == "canceled"
    wait_until(lambda: not cancelled.survivors())

    sandbox.timing.node_boot = 0.2
    finished = job(ROLE, variables(sandbox), flags=["-vvv"])
    assert finished.wait() == "successful", finished.stdout
    assert_complete(sandbox, sandbox.cluster("ci").describe()["version"])
    assert_intact(finished, sandbox.owner.secret_key)
    assert f"Cluster ci in us-east-2 of account {sandbox.account_id}" in progress(finished, PLAN)
    assert '"Verified: yes"' in finished.stdout
    assert any(each["res"].get("verified") for each in finished.data("runner_on_ok"))


def test_each_cluster_of_a_fleet_has_its_own_verdict_in_both_outputs(ready_cluster, sandbox, job, tmp_path):
    for name in ("other", "sick"):
        guest = sandbox.create_cluster(name, kubernetes=False)
        guest.add_nodegroup("general")
        guest.share_control_plane(ready_cluster)
    guest.set_nodegroup_status("general", "DEGRADED", issues=["AccessDenied"])
    (source := tmp_path / "fleet.eks.yml").write_text("plugin: nodeready.aws.eks\n")
    healthy = {"other.us-east-2": True, "sick.us-east-2": False, "test.us-east-2": True}

    done = job([*DOCTOR, KEEP], {"eks_reports": "out/doctor.json"}, inventory=imported(source), flags=["--json"])
    assert done.wait() == "failed"
    assert_intact(done, sandbox.owner.secret_key)
    assert [json.loads(line) for line in done.artifact("stdout").splitlines()] == done.events
    assert sorted(line.split()[1] for line in progress(done, EXAMINE)) == ["other", "sick", "test"]
    assert done.stdout.count(" is healthy.") == 2
    assert "\n[nodegroup_degraded] Nodegroup/general: It is DEGRADED." in done.stdout

    results = {each["host"]: each["res"] for each in done.data(*ENDS) if each["task"] == EXAMINE}
    assert {host: each["healthy"] for host, each in results.items()} == healthy
    assert [each["host"] for each in done.data("runner_on_failed")] == ["sick.us-east-2"]
    assert done.data("playbook_on_stats")[0]["artifact_data"] == {"healthy": healthy}
    for host, result in results.items():
        report = json.loads((done.project / "out" / f"doctor-{host}.json").read_text())
        assert report["checks"] == result["checks"] and report["findings"] == result["findings"] != []


def test_progress_stays_out_of_the_output_of_a_json_callback(sandbox, job, tmp_path):
    # ansible-runner can wrap only a callback that has options.
    documentation = 'DOCUMENTATION = "{name: only_json, options: {indent: {type: int}}}"'
    (tmp_path / "only_json.py").write_text(documentation + JSON_CALLBACK)
    machine = {"ANSIBLE_CALLBACK_PLUGINS": str(tmp_path), "ANSIBLE_STDOUT_CALLBACK": "only_json"}
    done = job(DOCTOR, {"eks_cluster_name": "absent"}, machine)
    assert done.wait() == "failed"
    played = dropwhile(lambda each: each["event"] != "playbook_on_start", done.events)
    assert json.loads("".join(each["stdout"] for each in played))["failures"] == 1
    assert done.data("runner_on_failed")[0]["res"]["findings"][0]["code"] == "cluster_missing"

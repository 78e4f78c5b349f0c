"""`make compat`: the oldest and the newest versions that the collection claims, each in an environment of its own."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.e2e.released.results import TaskResult, key_paths, recorded, recording
from tests.e2e.role.support import NOTHING, leftovers, passed
from tests.sandbox import CHARTS
from tests.sandbox.playbook import PlaybookResult
from tests.support.checkout import ROOT, extra_environment

pytestmark = pytest.mark.timeout(1800)  # The first test of a set installs it.

HERE = Path(__file__).parent
SETS = {"oldest": ("3.10", HERE / "helm3.yml"), "newest": ("3.12", ROOT / "tests" / "sandbox" / "environment.yml")}
# Ansible must never take it for a template.
TEXT = "{{ 7*7 }}"
# The keys of a result that differ from one run to the next.
VOLATILE = {"elapsed", "results_file"}


def requirements(path):
    return {line for line in path.read_text().splitlines() if not line.startswith("#")}


def test_the_oldest_set_is_what_the_collection_claims():
    core = yaml.safe_load((ROOT / "meta" / "runtime.yml").read_text())["requires_ansible"]
    claimed = {f"ansible-core{core}", *requirements(ROOT / "requirements.txt")}
    assert requirements(HERE / "oldest.in") == {line.replace(">=", "==") for line in claimed}


@pytest.fixture(scope="module", params=SETS)
def programs(request):
    """The folders that go first on PATH. Installed before the sandbox hides HOME and the proxy."""
    python, helm = SETS[request.param]
    return [extra_environment(HERE / f"{request.param}.txt", python) / "bin", extra_environment(helm) / "bin"]


@dataclass
class Played(PlaybookResult):
    results: list[TaskResult]

    @property
    def ran_as_module(self):
        """The tasks for which Ansible says, with -vvv, that it packed one of the collection's modules."""
        sections = re.findall(r"^TASK \[(.*?)\] \*+$(.*?)(?=^TASK \[|\Z)", self.output, re.MULTILINE | re.DOTALL)
        return {task for task, text in sections if re.search(r"^Using module file .*/eks_\w+\.py$", text, re.MULTILINE)}

    @property
    def tasks(self):
        return {each.task for each in self.results}


@pytest.fixture
def play(programs, sandbox, tmp_path, tmp_path_factory):
    """Runs that set's ansible-playbook, with its helm on PATH."""
    sandbox.timing.instant()

    def play(path, *flags, env=None, **variables):
        file = tmp_path_factory.mktemp("results") / "results.json"
        environment = {
            **os.environ,
            **recording(file),
            "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
            "ANSIBLE_ASYNC_DIR": str(tmp_path / "async"),
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_REMOTE_TMP": str(tmp_path / "remote"),
            "KUBECACHEDIR": str(tmp_path / "kube-cache"),  # Or helm leaves its cache among the kubeconfigs.
            "NODEREADY_RUN_AS_MODULE": "",
            **(env or {}),
        }
        del environment["PYTHONPATH"]
        command = [programs[0] / "ansible-playbook", path, "-vvv", "-e", json.dumps(variables, default=str), *flags]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, **pipes)
        assert "DEPRECATION" not in done.stdout, done.stdout
        return Played(done.returncode, done.stdout, recorded(file) if file.exists() else [])

    return play


def test_a_cluster_is_created_used_and_deleted_in_the_worker_and_by_modules(play, sandbox):
    variables = {"eks_cluster_name": "ci", "eks_subnets": sandbox.subnets, "chart": CHARTS / "stateful"}

    def scenario(as_module):
        env = {"NODEREADY_RUN_AS_MODULE": "true"} if as_module else {}
        created = passed(play(HERE / "site.yml", env=env, **variables))
        assert re.search(r"^  general: ", created.output, re.MULTILINE), f"No progress line in:\n{created.output}"
        assert sandbox.cluster("ci").kube.get("StatefulSet", "db", "default")["status"]["readyReplicas"] >= 1
        assert yaml.safe_load((Path.home() / ".kube" / "eks-ci").read_text())["current-context"] == TEXT
        sandbox.calls.clear()
        again = passed(play(HERE / "site.yml", env=env, **variables))
        assert (again.changed, sandbox.calls.writes.operations) == (0, [])
        deleted = passed(play("nodeready.aws.cluster", env=env, **variables, eks_state="absent"))
        assert leftovers(sandbox) == NOTHING
        for run in (created, again, deleted):
            # The plan knows the result of unchanged add-ons.
            known = {task for task in run.tasks if run is again and "add-ons" in task}
            assert run.tasks and run.ran_as_module == (run.tasks - known if as_module else set())
        # Two clusters differ in their ids, ports and times, so the values are compared by the next test.
        results = created.results + again.results + deleted.results
        return [(each.task, each.values["changed"], key_paths(each.values)) for each in results]

    assert scenario(as_module=False) == scenario(as_module=True)


def test_ansibles_keywords_give_the_same_results_in_the_worker_and_in_a_module(play, sandbox, ready_cluster, tmp_path):
    user = sandbox.add_user("sam")
    webhooks = ready_cluster.webhooks
    webhooks.register("policy", webhooks.url_config("policy"), mutating=False, resources=["services"])
    webhooks.behave("policy", "deny", message=TEXT)
    # Stands in for ssh: it runs the command on this machine.
    (tmp_path / "ssh").write_text('#!/bin/sh\nfor last; do :; done\nexec /bin/sh -c "$last"\n')
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "password").write_text("sesame")
    vault = VaultLib([("default", VaultSecret(b"sesame"))])
    secrets = {"vaulted_key": user.secret_key, "vaulted_name": ready_cluster.name}
    lines = (f"{name}: !vault {json.dumps(vault.encrypt(text).decode())}\n" for name, text in secrets.items())
    (tmp_path / "vault.yml").write_text("".join(lines))
    flags = ("--vault-password-file", "password", "-e", "@vault.yml")

    def scenario(as_module):
        sandbox.calls.clear()
        variables = {"access_key": user.access_key, "ssh": tmp_path / "ssh", "nodeready_run_as_module": as_module}
        # The cluster is in another region, which only module_defaults and the task's environment name.
        env = {"AWS_REGION": "us-west-2", "AWS_DEFAULT_REGION": "us-west-2"}
        run = passed(play(HERE / "keywords.yml", *flags, env=env, **variables))
        # An invalid option is refused on the controller.
        modules = run.tasks - {"Fail on an invalid option"}
        assert run.ran_as_module == (modules if as_module else {"Run under async", "Run on a remote host"})
        assert user.secret_key not in run.output
        assert user.arn in {call.caller for call in sandbox.calls}
        return [(each.task, {key: each.values[key] for key in each.values.keys() - VOLATILE}) for each in run.results]

    in_worker = scenario(as_module=False)
    assert len(in_worker) == 8
    assert in_worker == scenario(as_module=True)


def test_a_certificate_for_another_name_is_refused(play, sandbox, tmp_path):
    """urllib3 1 and 2 match names in different places."""
    kubeconfig = yaml.safe_load(Path(sandbox.create_cluster("ci").kubeconfig).read_text())
    kubeconfig["clusters"][0]["cluster"]["tls-server-name"] = "another.invalid"
    task = {"nodeready.aws.eks_cluster_ready": {"kubeconfig": kubeconfig, "wait": False}}
    (tmp_path / "gate.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    result = play(tmp_path / "gate.yml")
    assert result.rc != 0 and "is not trusted" in result.output, result.output


def test_the_cause_of_a_failure_is_printed_line_by_line_and_once(play, cluster, tmp_path):
    def fixes(env=None, **keywords):
        task = {"nodeready.aws.eks_cluster_ready": {"cluster_name": cluster.name, "wait": False}, **keywords}
        (tmp_path / "gate.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
        return len(re.findall(r"^ +Fix: ", play(tmp_path / "gate.yml", env=env).output, re.MULTILINE))

    assert fixes() == fixes({"NODEREADY_RUN_AS_MODULE": "true"}) == fixes(retries=2, delay=0) == 1
    assert fixes(no_log=True) == fixes(failed_when=False) == 0


def test_the_doctor_examines_a_fleet_and_refuses_a_slip(play, ready_cluster, tmp_path):
    (tmp_path / "fleet.eks.yml").write_text("plugin: nodeready.aws.eks\n")
    command = ("nodeready.aws.doctor", "-i", "fleet.eks.yml")
    passed(play(*command, eks_reports="doctor.md", eks_upgrade_to="1.35"))
    assert "is healthy, and can go to 1.35" in (tmp_path / f"doctor-{ready_cluster.name}.us-east-2.md").read_text()
    slip = play(*command, eks_upgade_to="1.35")
    assert slip.rc and "Did you mean eks_upgrade_to?" in slip.output

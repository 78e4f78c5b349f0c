"""A task in the controller's worker behaves as it would as a module, and leaves the worker as it found it."""

import json
import sys

import pytest

from ..role.support import passed

INFO = "nodeready.aws.eks_cluster_info"
AS_MODULE = {"nodeready_run_as_module": True}
MACOS = """
import sys
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0

    def v2_playbook_on_task_start(self, task, is_conditional):
        sys.platform = "darwin"
"""


def test_only_a_task_that_needs_a_process_of_its_own_gets_one(sandbox, playbook, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    in_worker = [{}, {"delegate_to": "localhost"}, {"environment": {"AWS_REGION": "us-east-2"}}]
    as_module = [
        {"vars": AS_MODULE},
        {"vars": {"ansible_python_interpreter": python}},
        {"environment": {"PYTHONUTF8": "1"}},
    ]
    output = passed(playbook([{INFO: {}, **keywords} for keywords in in_worker + as_module], "-vvv")).output
    assert ["Using module file" in task for task in output.split("TASK [")[1:]] == [False] * 3 + [True] * 3


def test_on_macos_every_task_gets_one(sandbox, playbook, tmp_path):
    (tmp_path / "macos.py").write_text(MACOS)
    output = passed(playbook([{INFO: {}}], "-vvv", env={"ANSIBLE_CALLBACK_PLUGINS": str(tmp_path)})).output
    assert "Using module file" in output


def test_results_and_refusals_are_the_same_both_ways(sandbox, playbook, tmp_path):
    sandbox.create_cluster("ci", kubernetes=False, tags={"note": "{{ 6 * 7 }}", "key": sandbox.owner.secret_key})
    (tmp_path / "kubeconfig").touch(0o600)
    cases = [
        (INFO, {"name": "ci"}),
        (INFO, {"nmae": "ci"}),
        ("nodeready.aws.eks_cluster", {}),
        ("nodeready.aws.eks_cluster", {"name": "ci", "wait": "perhaps"}),
        (
            "nodeready.aws.eks_cluster",
            {"name": "ci", "resource_tags": {"a": 1}, "wait": None, "ignore": [{"code": "typo"}]},
        ),
        ("nodeready.aws.eks_cluster_ready", {"context": "alone"}),
        ("nodeready.aws.eks_kubeconfig", {"cluster_name": "ci", "path": "relative/config"}),
        ("nodeready.aws.eks_kubeconfig", {"cluster_name": "ci", "path": "users:\n- user: {token: hunter2hunter2}\n"}),
        ("nodeready.aws.eks_kubeconfig", {"cluster_name": "ci", "path": tmp_path / "kubeconfig", "state": "absent"}),
    ]
    tasks = []
    for way, variables in (("worker", {}), ("module", AS_MODULE)):
        for number, (module, options) in enumerate(cases):
            tasks.append(
                {
                    module: options,
                    "vars": variables,
                    "check_mode": True,
                    "ignore_errors": True,
                    "register": f"{way}{number}",
                }
            )
        results = ", ".join(f"{way}{number}" for number in range(len(cases)))
        tasks.append({"ansible.builtin.copy": {"content": f"{{{{ [{results}] | to_json }}}}", "dest": tmp_path / way}})
    # Ansible lists the valid booleans in the order of a set.
    output = passed(playbook(tasks, "-vvv", env={"PYTHONHASHSEED": "0"})).output
    worker, module = (
        [
            {key: value for key, value in result.items() if key not in ("invocation", "exception")}
            for result in json.loads((tmp_path / way).read_text())
        ]
        for way in ("worker", "module")
    )
    for result in (worker[3], module[3]):  # Ansible lists a set, whose order differs between processes.
        problem, booleans = result["msg"].split("Valid booleans include: ")
        result["msg"] = problem, sorted(booleans.split(", "))
    assert worker == module
    assert [result["failed"] for result in worker] == [False, True, True, True, False, True, False, True, False]
    assert (worker[-1]["state"], worker[-1]["mode"]) == ("file", "0600")
    assert worker[0]["clusters"][0]["tags"]["note"] == "{{ 6 * 7 }}"
    assert "hunter2" not in output and sandbox.owner.secret_key not in output


def test_an_items_environment_does_not_reach_the_next(sandbox, playbook):
    sandbox.create_cluster("ci", kubernetes=False)
    task = {INFO: {}, "environment": "{{ item }}", "loop": [{"AWS_REGION": "eu-west-1"}, {}], "register": "found"}
    counts = "found.results | map(attribute='clusters') | map('length') | list == [0, 1]"
    passed(playbook([task, {"ansible.builtin.assert": {"that": counts}}]))


@pytest.mark.parametrize("variables", [{}, AS_MODULE], ids=["worker", "module"])
def test_what_a_plugin_prints_stays_out_of_ansibles_log(sandbox, playbook, tmp_path, variables):
    (tmp_path / "plugin").write_text("echo printed-by-the-plugin >&2; exit 1")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sh", "args": [str(tmp_path / "plugin")]}
    kubeconfig = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": sandbox.url.replace("http:", "https:")}}],
        "users": [{"name": "a", "user": {"exec": plugin}}],
    }
    task = {"nodeready.aws.eks_cluster_ready": {"kubeconfig": kubeconfig}, "vars": variables}
    result = playbook([task], env={"ANSIBLE_LOG_PATH": tmp_path / "log"})
    assert "ended with status 1" in (tmp_path / "log").read_text()
    assert "printed-by-the-plugin" not in result.output + (tmp_path / "log").read_text()

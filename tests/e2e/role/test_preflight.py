"""All that can be known is checked before the role's first write, and --check predicts the real run."""

import json
import re

import pytest

from tests.support.modules import fails, succeeds

from ..cluster.test_cluster_checks import map_in_aws_auth
from .support import NOTHING, PLAYBOOK, leftovers, passed, variables

CRITICAL = [{"key": "CriticalAddonsOnly", "value": "true", "effect": "NO_SCHEDULE"}]
CREATED = "create cluster ci with Kubernetes 1.35"


def predicted(output):
    return json.loads(re.search(r"real run would change\].*?=> (\{.*?\n\})", output, re.DOTALL)[1])["msg"]


@pytest.fixture
def old(sandbox):
    """The serving cluster `ci` at 1.33, which the role did not create."""
    sandbox.timing.instant()
    cluster = sandbox.create_cluster("ci", version="1.33")
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    return cluster


@pytest.mark.parametrize("flags", [(), ("--check",)], ids=["run", "check"])
def test_every_fault_of_a_new_cluster_is_reported_at_once(sandbox, playbook, tmp_path, flags):
    (tmp_path / "file").touch()
    mistakes = {
        "eks_version": "1.99",
        "eks_addons": [{"name": "core-dns"}],
        "eks_nodegroups": [
            {"name": "a", "instance_types": ["t3.medum"]},
            {"name": "b", "instance_type": "t3.large"},
            {"name": "c", "node_role": "nobody", "labels": {"node-role.kubernetes.io/worker": "yes"}},
        ],
        "eks_role_arn": f"arn:aws:iam::{sandbox.account_id}:role/missing",
        "eks_tags": {"aws:x": "1"},
        "eks_kubeconfig": str(tmp_path / "file" / "config"),
        "eks_manifests": "kind: [",
    }
    refused = playbook(PLAYBOOK, *flags, vars=variables(sandbox, **mistakes))
    assert refused.rc != 0
    causes = ["1.99", "Did you mean coredns?", "t3.medum", "Did you mean instance_types?", "node_role_missing"]
    causes += ["label_refused", "role/missing", "aws:x", "file/config", "9 faults"]
    assert [cause for cause in causes if cause not in refused.output] == [], refused.output
    assert (sandbox.calls.writes, leftovers(sandbox)) == ([], NOTHING)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"min_nodes": 5}, "too_few_nodes"),
        ({"nodegroups": [{"name": "a", "taints": [{"key": "gpu", "effect": "NO_SCHEDULE"}]}]}, "dns_not_ready"),
        ({"nodegroups": [{"name": "a", "taints": CRITICAL}]}, "no_schedulable_nodes"),
        ({"nodegroups": [{"name": "a", "ami_type": "AL2023_x86_64"}]}, "ami_unsupported"),
        ({"nodegroups": [{"name": "a", "ami_type": "AL2023_x86_64_STANDART"}]}, "ami_unsupported"),
        ({"nodegroups": [{"name": "a", "remote_access": {"ec2_ssh_key": "nobody"}}]}, "ssh_key_missing"),
    ],
)
def test_what_is_certain_to_fail_on_a_new_cluster_is_refused_unless_ignored(sandbox, options, code):
    new = {"name": "ci", "subnets": sandbox.subnets, **options}
    assert [each["code"] for each in fails("eks_plan", **new)["findings"] if each["severity"] == "error"] == [code]
    assert CREATED in succeeds("eks_plan", ignore=[{"code": code}], **new)["changes"]


def test_a_teardown_stops_at_a_misspelt_region(sandbox, playbook):
    sandbox.create_cluster("ci", kubernetes=False, tags={"nodeready.aws/created-by": "role"})
    teardown = {"eks_cluster_name": "ci", "eks_state": "absent", "eks_kubeconfig": "false"}
    assert "Did you mean eks_region?" in playbook(PLAYBOOK, vars={**teardown, "eks_regoin": "eu-west-1"}).output
    assert sandbox.calls.writes == []
    passed(playbook(PLAYBOOK, vars={**teardown, "eks_region": sandbox.region, "eks_aws_region": "eu-west-1"}))
    assert leftovers(sandbox)["clusters"] == []


def test_a_new_cluster_without_a_cni_is_refused_unless_that_is_meant(sandbox):
    cilium = {"name": "ci", "subnets": sandbox.subnets, "addons": [{"name": "vpc-cni", "state": "absent"}]}
    assert [finding["code"] for finding in fails("eks_plan", **cilium)["findings"]] == ["cni_missing"]
    assert CREATED in succeeds("eks_plan", ignore=[{"code": "cni_missing"}], **cilium)["changes"]


def test_check_mode_lists_the_changes_and_takes_null_as_undefined(sandbox, playbook):
    names = """state nodegroups addons access_entries authentication_mode kubeconfig kubeconfig_auth ignore tags region
        wait_timeout gate_timeout purge_nodegroups webhook_unblock manifests min_nodes logging adopt"""
    nulls = dict.fromkeys(f"eks_{name}" for name in names.split())
    typos = {"eks_ignore": [{"code": "cni_mising"}], "eks_team": "shop"}
    output = passed(
        playbook(PLAYBOOK, "--check", vars=variables(sandbox, eks_version="1.35", **{**nulls, **typos}))
    ).output
    (warning,) = re.findall(r"\[WARNING\]: (.*)", output)
    assert warning.endswith("Did you mean cni_missing?")
    changes = predicted(output)
    assert [line.split()[0] for line in changes] == [*["create"] * 9, "general:", "general:", "make", "write"]
    assert sandbox.calls.writes == []


def test_a_sick_cluster_or_a_doomed_group_keeps_its_version(sandbox, old, playbook):
    upgrade = {"eks_cluster_name": "ci", "eks_version": "1.34"}
    old.hold_pods("coredns")
    groups = [{"name": "general", "instance_types": ["m6i.large"]}]
    old.wait(lambda: not old.kube.get("Deployment", "coredns", "kube-system")["status"].get("readyReplicas"), "no DNS")
    refused = playbook(PLAYBOOK, vars={**upgrade, "eks_nodegroups": groups})
    assert refused.rc != 0
    assert "[dns_not_ready]" in refused.output and "EKS cannot change instance_types" in refused.output
    assert (sandbox.calls.writes, old.describe()["version"]) == ([], "1.33")


def test_a_budget_that_would_block_the_roll_stops_the_upgrade_first(old):
    path = old.kube.path("PodDisruptionBudget", "coredns", "kube-system")
    old.kube.patch(path, {"spec": {"maxUnavailable": 0}})
    old.wait(
        lambda: not old.kube.get("PodDisruptionBudget", "coredns", "kube-system")["status"]["disruptionsAllowed"], "it"
    )
    upgrade = {"name": "ci", "version": "1.34", "gate": True}
    refused = fails("eks_plan", nodegroups=[{"name": "general"}], **upgrade)
    assert [finding["code"] for finding in refused["findings"]] == ["disruption_blocked"]
    assert succeeds("eks_plan", nodegroups=[{"name": "general", "force": True}], **upgrade)["changes"]


def test_an_upgrade_with_only_tainted_nodes_is_predicted_and_then_goes_through(sandbox, playbook):
    sandbox.timing.instant()
    cluster = sandbox.create_cluster("ci", version="1.33")
    cluster.add_nodegroup("system", taints=CRITICAL)
    upgrade = {"eks_cluster_name": "ci", "eks_version": "1.34", "eks_nodegroups": [{"name": "system"}]}
    upgrade.update(eks_min_nodes=0, eks_kubeconfig="")
    checked = passed(playbook(PLAYBOOK, "--check", vars=upgrade)).output
    assert "upgrade the cluster first" not in checked
    assert predicted(checked) == [
        "cluster ci: upgrading from 1.33 to 1.34",
        "system: update Kubernetes from 1.33 to 1.34, which replaces 2 nodes",
    ]
    assert sandbox.calls.writes == []
    passed(playbook(PLAYBOOK, vars=upgrade))
    assert cluster.describe()["version"] == cluster.nodegroup("system")["version"] == "1.34"


def test_a_half_upgraded_cluster_resumes(sandbox, old, playbook):
    succeeds("eks_cluster", name="ci", version="1.34")
    passed(
        playbook(
            PLAYBOOK, vars={"eks_cluster_name": "ci", "eks_version": "1.34", "eks_nodegroups": [{"name": "general"}]}
        )
    )
    assert old.nodegroup("general")["version"] == "1.34"


def test_the_gate_before_an_upgrade_does_not_ask_for_what_the_run_will_add(old):
    upgrade = {"name": "ci", "version": "1.34", "gate": True, "min_nodes": 3, "gate_timeout": 0}
    assert "too_few_nodes" in fails("eks_plan", nodegroups=[{"name": "general"}], **upgrade)["msg"]
    steps = succeeds("eks_plan", nodegroups=[{"name": "general"}, {"name": "more"}], **upgrade)["steps"]
    assert (steps["gate_before_nodes"]["min_nodes"], steps["gate"]["min_nodes"]) == (0, 3)


def test_one_run_gives_everyone_in_aws_auth_an_entry_and_then_stops_using_it(sandbox, old, playbook):
    developers = sandbox.add_role_session("developers").iam_arn
    map_in_aws_auth(old, mapRoles=[{"rolearn": developers, "groups": ["dev"]}])
    move = {"eks_cluster_name": "ci", "eks_authentication_mode": "API", "eks_kubeconfig": ""}
    assert "access_entry_missing" in fails("eks_plan", name="ci", authentication_mode="API")["msg"]
    move["eks_access_entries"] = [{"principal_arn": developers, "kubernetes_groups": ["dev"]}]
    assert len(predicted(passed(playbook(PLAYBOOK, "--check", vars=move)).output)) == 2
    passed(playbook(PLAYBOOK, vars=move))
    assert sandbox.calls.writes.operations == ["CreateAccessEntry", "UpdateClusterConfig"]
    assert old.describe()["accessConfig"]["authenticationMode"] == "API"


def test_a_teardown_of_a_mistyped_name_says_where_it_looked(sandbox, playbook):
    sandbox.create_cluster("production", kubernetes=False)
    result = passed(playbook(PLAYBOOK, vars={"eks_cluster_name": "prodution", "eks_state": "absent"}))
    said = f"no EKS cluster named prodution in us-east-2 of account {sandbox.account_id}. Did you mean production?"
    assert said in " ".join(result.output.split())
    assert (result.changed, sandbox.calls.writes) == (0, [])


def test_a_teardown_keeps_the_iam_role_that_another_cluster_runs_on(sandbox, playbook):
    sandbox.timing.instant()
    sandbox.kubernetes = False
    arn = succeeds("eks_iam_role", cluster_name="a", purpose="cluster")["arn"]
    sandbox.create_cluster("a", roleArn=arn, tags={"nodeready.aws/created-by": "role"})
    sandbox.create_cluster("b", roleArn=arn)
    output = passed(playbook(PLAYBOOK, vars={"eks_cluster_name": "a", "eks_state": "absent"})).output
    assert leftovers(sandbox) == {**NOTHING, "clusters": ["b"], "roles": {"eks-a-us-east-2-cluster": 1}}
    assert re.search(r"WARNING.*eks-a-us-east-2-cluster.*\bb\b", output)

"""The role's first task, which decides its steps and refuses bad variables before anything is changed."""

from pathlib import Path

import pytest

from tests.support.modules import fails, succeeds
from tests.support.role import addons_of, roles_of

PLAYBOOK = Path(__file__).parents[3] / "playbooks" / "cluster.yml"
OWNED = {"nodeready.aws/created-by": "role"}


@pytest.fixture(autouse=True)
def without_kubernetes(sandbox):
    sandbox.kubernetes = False


def plan(**variables):
    return succeeds("eks_plan", name="ci", **variables)


def test_a_mistake_anywhere_in_the_variables_is_refused_first(sandbox, tmp_path):
    (tmp_path / "config").write_text("users: [")
    entry = {"principal_arn": sandbox.owner.arn}
    for variables, cause in [
        ({"subnets": ["subnet-1", "subnet-2"]}, "no subnet subnet-1 and subnet-2"),
        ({"nodegroups": [{"name": "a", "size": 2}]}, "Entry 1 of eks_nodegroups is not valid: size"),
        ({"nodegroups": [{"name": "a", "labels": {"team": ""}}]}, "label team has no value"),
        ({"nodegroups": [{"name": "a"}, {"name": "a"}]}, "listed 2 times"),
        ({"addons": [{"name": "coredns", "version": "v0"}], "version": "1.34"}, "no version v0 of add-on coredns"),
        ({"access_entries": [entry], "authentication_mode": "CONFIG_MAP"}, "takes no access entries"),
        ({"access_entries": [{**entry, "access_policies": [{"policy": "Admin"}]}]}, "no access policy Admin"),
        ({"helm_version": 2}, "must be 3 or 4"),
        ({"nodegroups": [{"name": "a", "taints": ["gpu=true"]}]}, "The taint gpu needs an effect"),
        ({"namespace": "My Shop"}, "namespace 'My Shop' is not valid"),
        ({"ignore": [{"object": "aws-node"}]}, "missing required arguments: code"),
        ({"kubeconfig": str(tmp_path / "config")}, "is not a kubeconfig"),
    ]:
        assert cause in fails("eks_plan", **{"name": "ci", "subnets": sandbox.subnets, **variables})["msg"]


def test_the_playbook_refuses_a_missing_name_and_a_path_that_would_land_in_the_collection(sandbox, playbook):
    for variables, cause in [
        ({}, "missing required arguments: eks_cluster_name"),
        ({"eks_cluster_name": "ci", "eks_kubeconfig": "config"}, "needs a path that starts with / or ~"),
    ]:
        assert cause in playbook(PLAYBOOK, vars=variables).output
    assert not sandbox.calls


def test_the_role_takes_variables_as_people_type_them(sandbox, playbook):
    typed = {
        "eks_cluster_name": "ci",
        "eks_subnets": " ".join(sandbox.subnets),
        "eks_state": "Present",
        "eks_addons": "[coredns, kube-proxy]",
        "eks_ignore": "cni_missing,cni_mising",
        "eks_authentication_mode": "api",
        "eks_nodegroups": "{general: , gpu: {taints: [gpu=true:NoSchedule], ignore: subnet_ful}}",
        "eks_tags": "team=web,stage=ci",
        "eks_logging": "api audit",
        "eks_storage": "",
        "eks_gate_timeout": "5m",
        "eks_require_verified": "yes",
        "eks_helm_version": "4",
    }
    result = playbook(PLAYBOOK, "--check", *(f'--extra-vars={name}="{value}"' for name, value in typed.items()))
    assert result.rc == 0, result.output
    assert "Did you mean cni_missing?" in result.output and "Did you mean subnet_full?" in result.output
    assert "gpu" in result.output.partition("Say what a real run would change")[2]


def test_the_role_names_each_variable_that_it_cannot_read(sandbox, playbook):
    typed = {"eks_cluster_name": "ci", "eks_wait_timeout": "soon", "eks_nodegroups": ["a", None], "eks_state": "gone"}
    output = playbook(PLAYBOOK, vars=typed).output
    for cause in ("3 faults", "'eks_wait_timeout'", "Entry 2 of eks_nodegroups is empty", "eks_state must be one of"):
        assert cause in output
    assert not sandbox.calls


def test_an_addon_pinned_to_a_version_that_the_upgrade_would_break_stops_it(sandbox):
    cluster = sandbox.create_cluster("ci", version="1.33")
    [offer] = sandbox.client("eks").describe_addon_versions(addonName="kube-proxy", kubernetesVersion="1.33")["addons"]
    oldest = offer["addonVersions"][-1]["addonVersion"]
    cluster.add_addon("kube-proxy", addonVersion=oldest, resolveConflicts="OVERWRITE")
    pinned = [{"name": "kube-proxy", "version": oldest}]
    assert list(addons_of(plan(addons=pinned))) == ["kube-proxy"]
    assert "for Kubernetes 1.34" in fails("eks_plan", name="ci", version="1.34", addons=pinned)["msg"]


def test_another_cluster_keeps_its_subnets_and_its_unlisted_groups(sandbox):
    sandbox.create_cluster("ci", version="1.33").add_nodegroup("theirs")
    planned = plan(subnets=sandbox.subnets[:1], version="1.34")
    assert planned["steps"].keys() == {"rehearsal", "cluster", "gate_before_addons", "gate_before_nodes", "gate"}
    assert planned["steps"]["cluster"]["subnets"] is None and "leaves out node group theirs" in str(planned["warnings"])
    assert (
        plan(subnets=sandbox.subnets[:1], nodegroups=["new"])["steps"]["nodegroups"]["subnets"] == sandbox.subnets[:1]
    )
    storage = plan(storage=True)
    assert (roles_of(storage), set(addons_of(storage))) == (
        ["ebs_csi"],
        {"aws-ebs-csi-driver", "eks-pod-identity-agent"},
    )


def test_auto_mode_takes_the_place_of_groups_and_addons(sandbox):
    steps = plan(subnets=sandbox.subnets, auto_mode=True)["steps"]
    assert steps.keys() == {"iam_roles", "cluster", "storage", "gate"}
    assert [each["purpose"] for each in steps["iam_roles"]] == ["cluster", "auto_node"]
    for options in steps["iam_roles"]:
        succeeds("eks_iam_role", cluster_name="ci", **options)
    assert succeeds("eks_cluster", **steps["cluster"])["compute_config"]["node_pools"] == ["general-purpose", "system"]
    assert plan()["steps"].keys() == {"cluster", "storage", "gate"}


def test_each_task_gets_its_timeout_its_tags_and_only_the_waits_that_can_end(sandbox):
    ignore, tags = [{"code": "subnet_full"}], {"cost": "42", "kubernetes.io/cluster/ci": "owned"}
    idle = [{"name": "idle", "scaling_config": {"min_size": 0, "desired_size": 0}}]
    stated = {"wait_timeout": 100, "gate_timeout": 7, "ignore": ignore, "tags": tags, "nodegroups": idle}
    steps = plan(subnets=sandbox.subnets, webhook_unblock=True, purge_nodegroups=True, **stated)["steps"]
    found = [(steps[name]["wait_timeout"], steps[name]["ignore"]) for name in ("cluster", "nodegroups", "gate")]
    assert found == [(100, ignore), (100, ignore), (7, ignore)] and steps["storage"] == {"volume_tags": {"cost": "42"}}
    waits = {name: steps[name]["wait"] for name in ("early_addons", "start_nodegroups", "nodegroups", "late_addons")}
    assert waits == {"early_addons": True, "start_nodegroups": False, "nodegroups": True, "late_addons": False}
    assert steps["nodegroups"]["purge"] and "purge" not in steps["start_nodegroups"] and "unblock" not in steps


def test_someone_who_brings_their_own_roles_needs_no_iam_rights(sandbox):
    own = {"subnets": sandbox.subnets, "role_arn": sandbox.cluster_role(), "node_role_arn": sandbox.node_role()}
    sandbox.faults.deny("iam")
    assert roles_of(plan(storage=False, **own)) == []
    assert "iam:GetRole" in fails("eks_plan", name="ci", **own)["msg"]


def test_a_protected_cluster_keeps_its_groups(sandbox):
    sandbox.create_cluster("ci", deletionProtection=True, tags=OWNED)
    assert "deletion protection" in fails("eks_plan", name="ci", state="absent")["msg"]
    assert "delete cluster ci" in plan(state="absent", deletion_protection=False)["changes"]

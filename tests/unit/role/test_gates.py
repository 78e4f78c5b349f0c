import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.options import valid_options
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.batch import GroupOutcome
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.plan.steps import CONFIGURE, CREATE, ROLL
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.nodegroup import parse_nodegroup
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.options import NODEGROUP_OPTIONS
from ansible_collections.nodeready.aws.plugins.module_utils._role.gates import GateVariables, gate_options
from ansible_collections.nodeready.aws.plugins.module_utils._role.plan import Live

from ..nodegroup.builders import live
from .builders import role_spec


def gates(operation, adds=False, **group):
    general = parse_nodegroup(valid_options({"name": "general", **group}, NODEGROUP_OPTIONS))
    outcomes = [GroupOutcome(general, {"nodegroup_name": "general"}, operations=(operation,))]
    return gate_options(
        role_spec(),
        GateVariables({"min_nodes": 3, "manifests": "a"}),
        Live(groups={"general": live()}),
        [general],
        outcomes,
        adds=adds,
    )


@pytest.mark.parametrize(
    ("operation", "adds", "expected"),
    [
        (ROLL, False, (3, ["general"])),
        (ROLL, True, (0, ["general"])),
        (CONFIGURE, False, (0, ["general"])),
        (CREATE, False, (0, [])),
    ],
)
def test_the_gates_of_an_upgrade_ask_for_nothing_that_the_run_has_yet_to_add(operation, adds, expected):
    last, early = gates(operation, adds)
    assert (early["min_nodes"], early["nodegroups"]) == expected
    assert early["manifests"] == ("a" if early["min_nodes"] else None)
    assert (last["min_nodes"], last["nodegroups"], last["manifests"]) == (3, ["general"], "a")


def test_only_the_last_gate_must_be_verified():
    stated = GateVariables({}, {"require_verified": True, "helm_version": "4"})
    last, early = gate_options(role_spec(), stated, Live(), [], [], adds=False)
    assert (last["require_verified"], last["helm_version"]) == (True, "4")
    assert early.keys().isdisjoint({"require_verified", "helm_version"})


def test_a_cluster_that_is_scaled_to_zero_needs_no_nodes():
    last, _early = gates(CONFIGURE, scaling_config={"min_size": 0, "desired_size": 0})
    assert last["min_nodes"] == 0

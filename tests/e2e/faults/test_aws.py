"""AWS misbehaves. Each task recovers, or ends by its deadline with the last state seen."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.gate.helpers import check, gate
from tests.support.modules import fails, succeeds


def new_group(sandbox, cluster, **options):
    return {
        "cluster_name": cluster.name,
        "name": "extra",
        "node_role": sandbox.node_role(),
        "subnets": sandbox.subnets,
        **options,
    }


def test_thirty_seconds_of_throttling_and_of_server_errors(sandbox, ready_cluster):
    faults = [
        sandbox.faults.throttle("eks", "ListAddons", seconds=30),
        sandbox.faults.server_error("eks", "CreateNodegroup", seconds=30),
        sandbox.faults.throttle("iam", "CreateRole", seconds=30),
    ]
    with ThreadPoolExecutor() as pool:
        group = pool.submit(succeeds, "eks_nodegroup", **new_group(sandbox, ready_cluster))
        role = pool.submit(succeeds, "eks_iam_role", cluster_name="other", purpose="node")
        assert gate(ready_cluster)["verified"]
        assert group.result()["changed"]
        assert role.result()["changed"]
    assert len(ready_cluster.nodes("extra")) == group.result()["scaling_config"]["desired_size"]
    # With the shortest pauses, a caller makes 20 attempts in 30 s. The gate and the group both list the add-ons.
    hits = [fault.hits for fault in faults]
    assert min(hits) > 3 and hits[0] <= 40 and max(hits[1:]) <= 20, "it should back off, not hammer"


@pytest.mark.parametrize("fault", ["silence", "throttle"])
@pytest.mark.timed
def test_an_endpoint_that_never_recovers_ends_the_task_by_its_deadline(sandbox, fault):
    getattr(sandbox.faults, fault)()
    started = time.monotonic()
    result = fails("eks_cluster_ready", cluster_name="ci", wait_timeout=3)
    assert time.monotonic() - started < 12
    assert "eks:DescribeCluster" in result["msg"]
    assert (result["ready"], result["findings"][0]["code"]) == (False, "not_checked")


def test_aws_failing_in_the_middle_of_a_wait_leaves_the_last_state(sandbox, cluster):
    sandbox.faults.never_join()
    cluster.add_nodegroup("general", wait=False)
    sandbox.faults.server_error("eks", "DescribeCluster", skip=1)
    message = gate(cluster, wait_timeout=6)["msg"]
    assert "group general has yet to deliver" in message
    assert "eks:DescribeCluster failed" in message


@pytest.mark.timed
def test_a_service_that_only_explains_is_skipped_when_it_cannot_be_reached(sandbox, ready_cluster):
    sandbox.faults.lose_reply("cloudformation", calls=None)
    result = gate(ready_cluster)
    assert (result["verified"], result["elapsed"] < 10) == (True, True)
    assert check(result, "nodegroups")["reason"] == "cloudformation:ListStacks got no answer."


def test_small_and_empty_pages_hide_nothing(sandbox, ready_cluster):
    for name in ("a", "b"):
        ready_cluster.add_nodegroup(name, size=0)
    paging = sandbox.faults.small_pages(size=1, empty=True)
    assert list(gate(ready_cluster)["nodes"]["groups"]) == ["a", "b", "general"]
    assert len(succeeds("eks_nodegroup_info", cluster_name=ready_cluster.name)["nodegroups"]) == 3
    assert paging.hits > 6


def test_wrong_credentials_are_one_sentence_that_quotes_nothing(sandbox):
    result = fails("eks_cluster_ready", cluster_name="ci", access_key="AKIAWRONG", secret_key="wrong-secret")
    assert result["msg"].endswith("AWS does not accept these credentials; they are wrong or have expired.")

"""eks_fargate_profile, its prediction, and the deletion of a cluster that has profiles."""

import json
import threading

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._fargate.spec import parse_profiles
from ansible_collections.nodeready.aws.plugins.module_utils._fargate.task import needs_role, predict_profiles
from tests.e2e.cluster.predicting import checking_aws
from tests.e2e.gate.helpers import PERMISSIONS, codes, deployment, finding, pod
from tests.sandbox import wait_until
from tests.support.gateways import private_subnet
from tests.support.modules import succeeds

from .support import PROFILE

CREATE, DELETE = "CreateFargateProfile", "DeleteFargateProfile"


@pytest.mark.main
def test_a_profiles_life_under_the_documented_policy(sandbox, bare):
    sandbox.demand_implicit_actions()
    caller = sandbox.add_user("pipeline", json.loads((PERMISSIONS / "fargate-policy.json").read_text())).credentials
    selectors = [{"namespace": "shop", "labels": {"Tier": "web", "on": True}}, {"namespace": "batch-*"}]
    options = {"role_arn": bare.role, "selectors": selectors, "tags": {"Team": "a"}, **caller}
    sandbox.calls.clear()
    planned = bare.succeeds("apps", check_mode=True, diff=True, **options)
    assert (planned["changed"], planned["diff"]["after"]["subnets"], sandbox.calls.writes) == (True, bare.private, [])

    made = bare.succeeds("apps", **options)
    assert (made["status"], made["subnets"], made["warnings"]) == ("ACTIVE", bare.private, [])
    assert made["selectors"][1] == {"namespace": "shop", "labels": {"Tier": "web", "on": "true"}}
    assert (made["pod_execution_role_arn"], made["tags"]) == (bare.role, {"Team": "a"})
    assert made.keys() >= {"fargate_profile_name", "fargate_profile_arn", "cluster_name", "created_at"}
    sandbox.calls.clear()
    assert not bare.succeeds("apps", **{**options, "selectors": selectors[::-1]})["changed"]
    refusal = bare.fails("apps", "other", subnets=bare.private[:1], tags={})["msg"]
    assert all(text in refusal for text in ("subnets are", "not [other]", "replaces: apps"))
    assert sandbox.calls.writes == []

    assert bare.succeeds("apps", tags={"Cost": "1"}, **caller)["tags"] == {"Cost": "1"}
    assert [bare.succeeds("apps", state="absent", **caller)["changed"] for _run in range(2)] == [True, False]
    assert bare.names() == []


def test_what_eks_would_refuse_or_could_not_run_is_named_before_any_write(sandbox, bare):
    isolated = private_subnet(sandbox, 1)
    elsewhere = succeeds("eks_iam_role", cluster_name="other", purpose="fargate")["arn"]
    sandbox.calls.clear()
    subnets = [sandbox.subnets[0], isolated, "subnet-0123"]
    result = bare.fails("apps", *"abcdef", subnets=subnets, role_arn=sandbox.node_role())
    assert sorted(codes(result, "error")) == [
        "fargate_role_unusable",
        "fargate_selector_limit",
        "fargate_subnet_isolated",
        "fargate_subnet_unusable",
        "fargate_subnet_unusable",
    ]
    assert "only for" in bare.fails("apps", "a", role_arn=elsewhere)["msg"]
    assert "own account" in bare.fails("apps", "a", role_arn="arn:aws:iam::999999999999:role/x")["msg"]
    assert "needs role_arn and selectors" in bare.fails("apps")["msg"]
    assert sandbox.calls.writes == []
    sandbox.faults.deny("ec2")
    assert "Give subnets" in bare.fails("apps", "a")["msg"]
    assert "not a private subnet" in bare.fails("apps", "a", subnets=sandbox.subnets)["msg"]
    assert "subnets of apps was skipped" in bare.succeeds("apps", "a", subnets=bare.private)["warnings"][0]


def test_it_waits_its_turn_and_a_cluster_goes_with_profiles_in_any_state(sandbox, bare):
    sandbox.timing.create = 60
    assert bare.succeeds("a", "a", wait=False)["status"] == "CREATING"
    assert "a is CREATING" in bare.fails("b", "b", wait_timeout=1)["msg"]
    assert len(sandbox.calls.named(CREATE)) == 1
    threading.Timer(0.5, setattr, (sandbox.timing, "create", 0.3)).start()
    bare.succeeds("b", "b")
    bare.succeeds("c", "c")
    sandbox.timing.delete = 0.5
    bare.succeeds("b", state="absent", wait=False)
    succeeds("eks_cluster", name="ci", state="absent", delete_fargate_profiles=True)
    assert bare.eks.list_clusters()["clusters"] == []
    assert not bare.succeeds("a", state="absent")["changed"]


def test_the_old_profile_stays_until_its_successor_works_through_lost_replies_and_lag(sandbox, bare):
    first = bare.succeeds("old", "shop", tags={"Team": "a"}, replaces="none")
    assert first["warnings"] == ["There is no Fargate profile none for old to replace."]
    sandbox.faults.fail_next_fargate_profile(message="No capacity")
    assert "CREATE_FAILED. InternalFailure: No capacity" in bare.fails("new", replaces="old")["msg"]
    sandbox.faults.fail_next_fargate_profile(message="Still none")
    assert "Still none" in bare.fails("new", replaces="old")["msg"]
    assert bare.names() == ["new", "old"]

    sandbox.faults.stale_reads(0.4, service="eks")
    sandbox.faults.lose_reply("eks", CREATE)
    sandbox.faults.lose_reply("eks", DELETE)
    result = bare.succeeds("new", replaces="old")
    assert result["changes"] == ["deleting the failed profile", "creating", "deleting old"]
    assert (result["status"], result["tags"], result["selectors"][0]["namespace"]) == ("ACTIVE", {"Team": "a"}, "shop")
    sandbox.faults.clear()
    assert bare.names() == ["new"]
    assert not bare.succeeds("new", replaces="old")["changed"]
    sandbox.faults.fail_next_delete("InternalFailure", "Stuck")
    assert "DELETE_FAILED. InternalFailure: Stuck" in bare.fails("new", state="absent")["msg"]
    assert bare.succeeds("new", state="absent")["changed"]


def test_a_replacement_leaves_no_pod_without_a_profile(sandbox, fargate):
    kube = fargate.cluster.kube
    fargate.succeeds("old", "shop", "batch")
    for namespace in ("shop", "batch"):
        kube.ensure_namespace(namespace)
    kube.apply([deployment("web", "shop"), deployment("tied", "shop", {PROFILE: "old"}), deployment("job", "batch")])
    wait_until(lambda: len(kube.list("Pod", labelSelector=PROFILE)) == 3)
    kube.create(pod("bare", "shop"))
    sandbox.calls.clear()
    message = finding(fargate.fails("new", "shop", replaces="old"), "fargate_pods_stranded")["message"]
    assert all(ref in message for ref in ("Deployment/batch/job", "Deployment/shop/tied", "Pod/shop/bare"))
    assert "shop/web" not in message
    assert codes(fargate.fails("old", state="absent")) == ["fargate_pods_stranded"]
    denied = fargate.cluster.fault_proxy().answer(403)
    assert "Its pods cannot be read" in fargate.fails("new", "shop", replaces="old")["msg"]
    assert "pods of old was skipped" in fargate.succeeds("new", replaces="old", check_mode=True)["warnings"][0]
    denied.clear()
    assert sandbox.calls.writes == []

    kube.delete("Pod", "bare", "shop")
    kube.delete("Deployment", "tied", "shop")
    wait_until(lambda: len(kube.list("Pod", "shop")) == 1)
    fargate.succeeds("batch", "bat*")
    fargate.succeeds("new", "shop")  # As a run that was killed after its first write leaves it.
    assert codes(fargate.fails("new", "shop", replaces="old")) == ["fargate_pods_restart"]
    fargate.succeeds("new", "shop", replaces="old", ignore=["fargate_pods_restart"])
    wait_until(lambda: (fargate.profiles_of_pods("shop"), fargate.profiles_of_pods("batch")) == ({"new"}, {"batch"}))


def test_the_prediction_needs_neither_the_cluster_nor_the_role(sandbox, bare):
    aws, planned = checking_aws(), f"arn:aws:iam::{sandbox.account_id}:role/planned"
    (new,) = parse_profiles([{"name": "apps", "role_arn": planned, "selectors": [{"namespace": "a"}]}])

    def predicted(cluster, wanted, **network):
        return predict_profiles(aws, "ci", cluster, wanted, network=network, ignore=None, planned_roles=[planned])

    assert predicted(None, [new]) == ["create Fargate profile apps"]
    with pytest.raises(InputError, match="all those of cluster ci route to an internet gateway"):
        predicted(None, [new], vpcId=sandbox.vpc_id, subnetIds=sandbox.subnets)
    bare.succeeds("old", "a")
    cluster = bare.cluster.describe()
    wanted = parse_profiles([{"name": "new", "replaces": "old"}, {"name": "gone", "state": "absent"}])
    assert predicted(cluster, wanted, **cluster["resourcesVpcConfig"]) == ["create Fargate profile new in place of old"]
    listed = [*wanted, *parse_profiles([{"name": "old"}, {"name": "fresh"}])]
    assert [needs_role(aws, cluster, each) for each in listed] == [False, False, False, True]

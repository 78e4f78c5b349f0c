from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.errors import AwsDenied
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.balancers import Balancers
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.group_pods import GroupPods
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.marks import EXCLUDED


def leave(cluster, service, healthy, vpc="vpc-1"):
    """Return when old-1 was excluded, and when it had left. `healthy(now, excluded)` gives the instances in service."""
    clock, node, times, items = cluster.deadline.clock, cluster.nodes["old-1"], [], cluster.items
    node["spec"], patch = {"providerID": "aws:///zone/old"}, cluster.patch
    cluster.patch = lambda *change: (times.append(clock.now()), patch(*change))
    ported = {"spec": {"ports": [{"nodePort": 30000}]}}
    cluster.items = lambda path, parse, **how: [parse(ported)] if "services" in path else items(path, parse, **how)

    def call(_service, _operation, **_named):
        ids = healthy(clock.now(), times)
        states = [{"InstanceId": x, "State": "InService"} for x in ids] + [{"InstanceId": "y", "State": "OutOfService"}]
        targets = [{"Target": {"Id": x}, "TargetHealth": {"State": "healthy"}} for x in ids]
        return {
            "InstanceStates": states,
            "TargetHealthDescriptions": [*targets, {"TargetHealth": {"State": "initial"}}],
        }

    found = {"LoadBalancerName": "web", "TargetGroupName": "web", "TargetGroupArn": "", "TargetType": "instance"}
    aws = SimpleNamespace(
        call=call, items=lambda asked, *_: [{**found, "VPCId": vpc, "VpcId": vpc}] * (asked == service)
    )
    balancers = Balancers(cluster.run, aws, GroupPods(cluster, "old"), "vpc-1")
    balancers.leave(["old-1"])
    assert (balancers.serve(["old-1"]), balancers.serve(["old-1", "old-2"])) == (False, True)
    assert [EXCLUDED.is_on(each) for each in cluster.nodes.values()] == [True, False]
    return pytest.approx((times[0], clock.now()), abs=7)


@pytest.mark.parametrize("service", ["elb", "elbv2"])
def test_a_node_leaves_once_another_serves_and_is_waited_for(cluster, service):
    def healthy(now, excluded):
        return ["new"] * (now > 100) + ["old"] * (not excluded or now < excluded[0] + 40)

    assert leave(cluster, service, healthy) == (100, 140) and not cluster.run.reporter.warnings


def test_a_load_balancer_that_never_follows_is_given_up_with_a_warning(cluster):
    assert leave(cluster, "elbv2", lambda now, excluded: ["old"]) == (300, 300)
    assert "waited 300 s for target group web" in cluster.run.reporter.warnings[0]


@pytest.mark.parametrize(("healthy", "vpc"), [([], "vpc-1"), (["other"], "vpc-1"), (["old"], "vpc-2")])
def test_others_load_balancers_are_not_waited_for(cluster, healthy, vpc):
    assert leave(cluster, "elbv2", lambda now, excluded: healthy, vpc) == (0, 0)


def test_a_caller_who_may_not_look_is_told(cluster):
    def denied(now, excluded):
        raise AwsDenied("elasticloadbalancing:DescribeTargetHealth", "AccessDenied", "No")

    assert leave(cluster, "elbv2", denied) == (0, 0) and "was skipped" in cluster.run.reporter.warnings[0]

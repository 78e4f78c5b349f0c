"""Takes a group's nodes out of their load balancers, by what AWS says of the targets."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property, partial

from ..._aws.errors import AwsDenied, AwsNotFound
from ..._aws.session import Aws
from ..._core.context import Context
from ..._core.errors import WaitTimeout
from ..._core.parallel import parallel_map
from ..._core.text import join_names
from ..._core.values import Json
from ..._core.wait import AWS_POLL_SECONDS, Pending, wait_for
from ..._kube import kinds
from ..._kube.errors import KubeDenied
from .group_pods import GroupPods
from .marks import EXCLUDED, put

# A network load balancer takes up to three minutes to register a target, and then checks its health.
_MOST_SECONDS = 300.0


class Balancers:
    """Follows the classic load balancers and the target groups that send traffic to one group's instances."""

    def __init__(self, context: Context, aws: Aws, group_pods: GroupPods, vpc_id: str) -> None:
        self._context, self._aws, self._group_pods, self._vpc_id = context, aws, group_pods, vpc_id
        self._left: set[str] = set()
        # Those that were waited for in vain, and are not waited for again.
        self._given_up: set[str] = set()

    def serve(self, nodes: Collection[str]) -> bool:
        """Return whether any of these nodes has yet to leave."""
        return not self._left.issuperset(nodes)

    def leave(self, nodes: Collection[str]) -> None:
        """Exclude the nodes once each load balancer has another healthy target, and wait until they get no traffic."""
        names = set(nodes) - self._left
        if not names:
            return
        found = self._group_pods.nodes() if self._readers else ()
        ids = {node.provider_id.rpartition("/")[2] for node in found if node.name in names}
        self._until("to have a healthy target on a node that stays", lambda healthy: bool(healthy) and healthy <= ids)
        put(self._group_pods, EXCLUDED, names)
        self._until("to stop sending traffic to the old nodes", lambda healthy: bool(healthy & ids))
        self._left |= names

    def _until(self, what: str, lags: Callable[[set[str]], bool]) -> None:
        lagging = sorted(self._readers.keys() - self._given_up)

        def poll() -> Pending | None:
            healthy = parallel_map(self._healthy, lagging)
            lagging[:] = [name for name, ids in zip(lagging, healthy, strict=True) if lags(ids)]
            return Pending(f"{self._group_pods.group}: waiting for {join_names(lagging)} {what}") if lagging else None

        deadline = self._context.deadline.within(_MOST_SECONDS)
        try:
            wait_for("the load balancers", poll, deadline, interval=AWS_POLL_SECONDS, progress=self._context.progress)
        except WaitTimeout:
            if self._context.deadline.expired:
                raise
            # One that Kubernetes does not manage never follows, nor does one whose only pod has to pause.
            self._given_up.update(lagging)
            self._context.warn(f"The drain waited {_MOST_SECONDS:.0f} s for {join_names(lagging)} {what}, and went on.")

    def _healthy(self, name: str) -> set[str]:
        try:
            return self._readers[name]()
        except AwsNotFound:
            return set()
        except AwsDenied as error:
            self._skip(error)
            return set()

    @cached_property
    def _readers(self) -> dict[str, Callable[[], set[str]]]:
        """By each load balancer or target group of the VPC, what returns the ids of its healthy instances."""
        try:
            if not any(self._group_pods.items(kinds.SERVICES.path(), _has_node_port)):
                return {}
            classic = self._aws.items("elb", "DescribeLoadBalancers", "LoadBalancerDescriptions")
            groups = self._aws.items("elbv2", "DescribeTargetGroups", "TargetGroups")
        except (AwsDenied, KubeDenied) as error:
            self._skip(error)
            return {}
        return {
            f"load balancer {each['LoadBalancerName']}": partial(self._in_service, each["LoadBalancerName"])
            for each in classic
            if each.get("VPCId") == self._vpc_id
        } | {
            f"target group {each['TargetGroupName']}": partial(self._targets, each["TargetGroupArn"])
            for each in groups
            if each.get("VpcId") == self._vpc_id and each.get("TargetType") == "instance"
        }

    def _in_service(self, name: str) -> set[str]:
        states = self._aws.call("elb", "DescribeInstanceHealth", LoadBalancerName=name)["InstanceStates"]
        return {each["InstanceId"] for each in states if each["State"] == "InService"}

    def _targets(self, arn: str) -> set[str]:
        states = self._aws.call("elbv2", "DescribeTargetHealth", TargetGroupArn=arn)["TargetHealthDescriptions"]
        return {each["Target"]["Id"] for each in states if each["TargetHealth"]["State"] == "healthy"}

    def _skip(self, error: Exception) -> None:
        self._context.warn(f"The wait for the old nodes to leave their load balancers was skipped. {error}")


def _has_node_port(service: Json) -> bool:
    return any("nodePort" in port for port in service["spec"].get("ports") or ())

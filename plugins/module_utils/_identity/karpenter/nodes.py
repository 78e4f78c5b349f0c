"""Karpenter's nodes: the access entry that lets them join, and what they leave behind."""

from __future__ import annotations

from collections.abc import Mapping

from ..._aws.access_entries import stale_entry
from ..._aws.session import Aws
from ..._aws.tag_lists import tagged, tags_of
from ..._aws.writes import tag_steps, write_eks
from ..._core.errors import InputError
from ..._core.report import Ignore
from ..._core.resource import Resource
from ..._core.steps import Effect, Plan, Step
from ..._core.tags import map_change
from ..._core.text import join_names
from ..._core.values import Json
from ..._core.wait import Pending
from ..._iam.plan import LiveRole
from ..._iam.preflight import Removal, instance_profiles, judge_users
from ..._iam.spec import IamRoleSpec
from ..._iam.trust import Home
from ..._iam.usage import find_usage
from ..cluster import ClusterView

_ENTRY_TYPE = "EC2_LINUX"
# Karpenter puts it on its instances, launch templates and instance profiles. Auto Mode does not.
_CLASS_TAG = "karpenter.k8s.aws/ec2nodeclass"
_NOT_ENDED = ["pending", "running", "shutting-down", "stopping", "stopped"]
_MOST_PER_CALL = 500


class NodeEntryResource(Resource[Json]):
    """Converges the node role's access entry. Without `tags`, it is wanted absent.

    It is apart from eks_access_entry's resource, so that the policy for identities needs no right to grant access.
    """

    def __init__(self, view: ClusterView, role_arn: str, tags: Mapping[str, str] | None, *, new_role: bool) -> None:
        self.subject, self.present = f"access entry of {role_arn}", tags is not None
        self._view, self._tags, self._new_role = view, dict(tags or {}), new_role
        self._key = {"clusterName": view.home.cluster, "principalArn": role_arn}

    def read(self) -> Json | None:
        aws = self._view.aws
        if self._view.settings["authentication_mode"] == "CONFIG_MAP":
            return None
        entry = aws.find("eks", "DescribeAccessEntry", "accessEntry", **self._key)
        # An entry works only for the role that it was made for, not for a later one of that name.
        return entry and {**entry, "stale": self.present and (self._new_role or bool(stale_entry(aws, entry)))}

    def plan(self, live: Json | None) -> Plan:
        before = {"type": live["type"], "tags": live.get("tags") or {}} if live else {}
        delete = Step("DeleteAccessEntry", {}, ("deleting the old one",), effect=Effect.REMOVE)
        if not self.present:
            return Plan(before, {}, (delete,) if live else ())
        if live is None or live["stale"]:
            after = {"type": _ENTRY_TYPE, "tags": self._tags}
            create = Step("CreateAccessEntry", after, ("creating",))
            return Plan(before, after, (delete, create) if live else (create,))
        if live["type"] != _ENTRY_TYPE:
            raise InputError(
                f"The {self.subject} has the type {live['type']}, so Karpenter's nodes could not join. "
                "Delete it with nodeready.aws.eks_access_entry, and run this again."
            )
        change = map_change(before["tags"], self._tags, purge=False)
        steps = tag_steps(live["accessEntryArn"], before["tags"], change)
        return Plan(before, {**before, "tags": change.applied_to(before["tags"])}, tuple(steps))

    def send(self, step: Step, live: Json | None) -> None:
        self._new_role = False
        write_eks(
            self._view.aws, step.operation, **({} if "resourceArn" in step.request else self._key), **step.request
        )

    def result(self, live: Json | None, plan: Plan) -> Json:
        return {}


def _launched(home: Home) -> list[Json]:
    return [*tagged({f"kubernetes.io/cluster/{home.cluster}": "owned"}), {"Name": "tag-key", "Values": [_CLASS_TAG]}]


def karpenter_instances(aws: Aws, home: Home) -> dict[str, str]:
    """Return the state of each instance that Karpenter has launched for the cluster, by its id."""
    filters = [*_launched(home), {"Name": "instance-state-name", "Values": _NOT_ENDED}]
    reservations = aws.items("ec2", "DescribeInstances", "Reservations", Filters=filters)
    return {each["InstanceId"]: each["State"]["Name"] for found in reservations for each in found["Instances"]}


class InstancesResource(Resource[dict[str, str]]):
    """Terminates the instances of a cluster that has gone, which nothing else ever would."""

    subject, present = "Karpenter's instances", False

    def __init__(self, aws: Aws, home: Home) -> None:
        self._aws, self._home = aws, home

    def read(self) -> dict[str, str] | None:
        return karpenter_instances(self._aws, self._home) or None

    def plan(self, live: dict[str, str] | None) -> Plan:
        ids = sorted(name for name, state in (live or {}).items() if state != "shutting-down")
        batches = [ids[start : start + _MOST_PER_CALL] for start in range(0, len(ids), _MOST_PER_CALL)]
        steps = (Step("TerminateInstances", {"InstanceIds": each}, ("terminating",)) for each in batches)
        return Plan({"instances": ids} if ids else {}, {}, tuple(steps))

    def send(self, step: Step, live: dict[str, str] | None) -> None:
        self._aws.call("ec2", step.operation, **step.request)

    def health(self, live: dict[str, str], *, touched: bool) -> Pending:
        return Pending(f"{self.subject}: {join_names(live)} still shutting down")

    def result(self, live: dict[str, str] | None, plan: Plan) -> Json:
        return {}

    def summary(self, live: dict[str, str] | None, plan: Plan) -> str:
        return f"terminate {self.subject} {join_names(plan.before['instances'], 10)}"


class LeftoversResource(Resource[list[Step]]):
    """Deletes the launch templates and the instance profiles that Karpenter has made for the cluster."""

    subject, present = "Karpenter's launch templates and instance profiles", False

    def __init__(self, aws: Aws, home: Home) -> None:
        self._aws, self._home = aws, home

    def read(self) -> list[Step] | None:
        found = self._aws.items("ec2", "DescribeLaunchTemplates", "LaunchTemplates", Filters=_launched(self._home))
        steps = [
            _removal("DeleteLaunchTemplate", f"launch template {name}", LaunchTemplateName=name)
            for name in sorted(each["LaunchTemplateName"] for each in found)
        ]
        for profile in karpenter_profiles(self._aws, self._home):
            name = profile["InstanceProfileName"]
            what = f"instance profile {name}"
            steps += [
                _removal("RemoveRoleFromInstanceProfile", what, InstanceProfileName=name, RoleName=role["RoleName"])
                for role in profile["Roles"]
            ]
            steps.append(_removal("DeleteInstanceProfile", what, InstanceProfileName=name))
        return steps or None

    def plan(self, live: list[Step] | None) -> Plan:
        names = list(dict.fromkeys(step.summary for step in live or ()))
        return Plan({"made_by_karpenter": names} if names else {}, {}, tuple(live or ()))

    def send(self, step: Step, live: list[Step] | None) -> None:
        self._aws.call("ec2" if "LaunchTemplateName" in step.request else "iam", step.operation, **step.request)

    def result(self, live: list[Step] | None, plan: Plan) -> Json:
        return {}

    def summary(self, live: list[Step] | None, plan: Plan) -> str:
        return f"delete Karpenter's {join_names(plan.lines, 10)}"


def _removal(operation: str, what: str, **request: str) -> Step:
    return Step(operation, request, (what,), effect=Effect.REMOVE)


def karpenter_profiles(aws: Aws, home: Home) -> list[Json]:
    """Return the instance profiles that Karpenter has made for the cluster. It names them CLUSTER_HASH."""
    marks = {f"kubernetes.io/cluster/{home.cluster}": "owned", "topology.kubernetes.io/region": home.region}
    listed = aws.items("iam", "ListInstanceProfiles", "InstanceProfiles", PaginationConfig={"PageSize": 1000})
    names = sorted(each["InstanceProfileName"] for each in listed)
    found = (
        aws.find("iam", "GetInstanceProfile", "InstanceProfile", InstanceProfileName=name)
        for name in names
        if name.startswith(f"{home.cluster}_")
    )
    return [each for each in found if each and marks.items() <= tags_of(each).items() and _CLASS_TAG in tags_of(each)]


def check_node_role_removal(view: ClusterView, role: IamRoleSpec, ignore: Ignore, live: LiveRole) -> Removal:
    """Keep the node role, with a warning, if anything but Karpenter uses it, as a managed group may."""
    aws = view.aws
    usage = find_usage(aws, role, live, aws.context.deadline)
    own = {each["InstanceProfileName"] for each in karpenter_profiles(aws, view.home)}
    profiles = [name for name in instance_profiles(aws, role.name) if name not in own]
    # What the cluster uses ends with it, and so do the instance profiles that EKS made for that.
    ending = view.described is None and bool(usage.own)
    foreign = [f"the instance profile {name}" for name in profiles if not (ending and name.startswith("eks-"))]
    users = [*(() if ending else usage.own), *usage.others, *foreign]
    return judge_users(aws, role.name, users, profiles, ignore, gaps=usage.gaps)

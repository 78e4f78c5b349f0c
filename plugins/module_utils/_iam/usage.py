"""Finds what in EKS uses an IAM role, in every region that answers in time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from dataclasses import dataclass, field

from .._aws.arns import same_principal
from .._aws.errors import AwsBusy, AwsError, AwsNotFound
from .._aws.lookup import all_addons, all_fargate_profiles, all_nodegroups, find_cluster
from .._aws.session import Aws
from .._core.errors import NodereadyError
from .._core.parallel import parallel_map, start_each
from .._core.text import join_names
from .._core.values import Json
from .._core.wait import Deadline
from .plan import LiveRole
from .spec import IamRoleSpec

OTHER_REGIONS_SECONDS = 10.0

# The ARN of a role, if any, with what in a cluster has it.
Holders = Iterator[tuple[str | None, str]]


@dataclass
class Usage:
    """Lists the users of a role: `own` in the cluster it was made for, and `others`. `gaps` say what was not read."""

    own: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


def find_usage(aws: Aws, wanted: IamRoleSpec, live: LiveRole, deadline: Deadline) -> Usage:
    """Search this region to the end, and the others for a few seconds. No failed read is raised."""
    home = _Search(aws, wanted, live.arn)
    home.run()
    if home.unlisted and not live.last_used_region:
        return home.usage
    # A caller who cannot list the clusters here is not sent round the world.
    others = () if home.unlisted else aws.session.get_available_regions("eks", aws.partition)
    regions = {live.last_used_region or aws.region, *others} - {aws.region}
    limit = deadline.within(OTHER_REGIONS_SECONDS)
    searches = [_Search(aws.in_region(region, limit), wanted, live.arn) for region in sorted(regions)]
    futures = start_each(_Search.run, searches, workers=len(searches))
    finished = wait(futures, timeout=limit.remaining).done
    usage, unread = home.usage, []
    for region, search, future in zip(sorted(regions), searches, futures, strict=True):
        usage.others += search.usage.others
        # A region that is not enabled, or that the organisation forbids, refuses the list. That is no news.
        closed = isinstance(search.unlisted, AwsError) and not isinstance(search.unlisted, AwsBusy)
        incomplete = future not in finished or future.exception() or search.usage.gaps
        if incomplete and (not closed or region == live.last_used_region):
            unread.append(region)
    if unread:
        lead = f" IAM last saw the role used in {live.last_used_region}." if live.last_used_region in unread else ""
        usage.gaps.append(f"The clusters in {join_names(unread)} could not all be read.{lead}")
    return usage


class _Search:
    """Searches one region's clusters. Each read stands alone, so that one which is denied hides nothing else."""

    def __init__(self, aws: Aws, wanted: IamRoleSpec, arn: str) -> None:
        self._aws, self._wanted, self._role = aws, wanted, arn
        self.usage = Usage()
        self.unlisted: NodereadyError | None = None

    def run(self) -> None:
        """Fill `usage`. If the clusters cannot be listed, `unlisted` holds the error."""
        names = {self._wanted.home.cluster} if self._aws.region == self._wanted.home.region else set()
        try:
            names.update(self._aws.items("eks", "ListClusters", "clusters"))
        except NodereadyError as error:
            self.unlisted = error
            self.usage.gaps.append(str(error))
        parallel_map(self._search_cluster, sorted(names))

    def _search_cluster(self, name: str) -> None:
        """Note each use of the role in one cluster, and each read that fails."""
        try:
            cluster = find_cluster(self._aws, name)
        except NodereadyError as error:
            self.usage.gaps.append(str(error))
            return
        if cluster is None:
            return
        own = (self._aws.region, name) == (self._wanted.home.region, self._wanted.home.cluster)
        sources = [_control_plane, _nodegroups, _fargate_profiles]
        if cluster["status"] in ("ACTIVE", "UPDATING"):
            # An entry of the role's own cluster does not show that anything runs with the role.
            sources += [_associations, _addons, *([] if own else [_access_entries])]
        parallel_map(lambda source: self._read(source, cluster, self.usage.own if own else self.usage.others), sources)

    def _read(self, source: Callable[[Aws, Json], Holders], cluster: Json, users: list[str]) -> None:
        try:
            for arn, user in source(self._aws, cluster):
                if arn and same_principal(arn, self._role):
                    users.append(f"{user} of cluster {cluster['name']} in {self._aws.region}")
        except AwsNotFound:
            return  # The cluster was deleted meanwhile.
        except NodereadyError as error:
            self.usage.gaps.append(str(error))


def _control_plane(_aws: Aws, cluster: Json) -> Holders:
    yield cluster.get("roleArn"), "the control plane"
    compute = cluster.get("computeConfig") or {}
    if compute.get("enabled"):
        yield compute.get("nodeRoleArn"), "the Auto Mode nodes"


def _nodegroups(aws: Aws, cluster: Json) -> Holders:
    for group in all_nodegroups(aws, cluster["name"]):
        yield group.get("nodeRole"), f"node group {group['nodegroupName']}"


def _fargate_profiles(aws: Aws, cluster: Json) -> Holders:
    for profile in all_fargate_profiles(aws, cluster["name"]):
        yield profile.get("podExecutionRoleArn"), f"Fargate profile {profile['fargateProfileName']}"


def _associations(aws: Aws, cluster: Json) -> Holders:
    def describe(summary: Json) -> Json | None:
        key = {"clusterName": cluster["name"], "associationId": summary["associationId"]}
        return aws.find("eks", "DescribePodIdentityAssociation", "association", **key)

    listed = aws.items("eks", "ListPodIdentityAssociations", "associations", clusterName=cluster["name"])
    for found in filter(None, parallel_map(describe, listed)):
        for member in ("roleArn", "targetRoleArn"):
            yield found.get(member), f"the Pod Identity association {found['namespace']}/{found['serviceAccount']}"


def _addons(aws: Aws, cluster: Json) -> Holders:
    for addon in all_addons(aws, cluster["name"]):
        yield addon.get("serviceAccountRoleArn"), f"add-on {addon['addonName']}"


def _access_entries(aws: Aws, cluster: Json) -> Holders:
    if "API" in (cluster.get("accessConfig") or {}).get("authenticationMode", ""):
        for arn in aws.items("eks", "ListAccessEntries", "accessEntries", clusterName=cluster["name"]):
            yield arn, "an access entry"

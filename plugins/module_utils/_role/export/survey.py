"""Reads all that an export states or mentions. What is denied or cannot be reached is left out, and noted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

from ..._access.reader import read_settings
from ..._aws.addon_versions import read_offer
from ..._aws.cluster_settings import cluster_security_group, cluster_settings
from ..._aws.held_sizes import is_stopped
from ..._aws.lookup import all_addons, all_fargate_profiles, all_nodegroups, capability_names
from ..._aws.session import Aws
from ..._aws.tag_lists import tags_of
from ..._cluster.log_group import find_log_group
from ..._core.errors import ServiceError
from ..._core.parallel import parallel_map, start
from ..._core.values import Json
from ..._helm.record import Revision, read_record
from ..._iam.inventory import MadeRole, roles_made_for
from ..._iam.presets import WORKLOAD
from ..._identity.cluster import ClusterView
from ..._identity.spec import ROLE_ANNOTATION
from ..._kube import kinds
from ..._kube.aws_auth import mappings, read_aws_auth
from ..._kube.client import KubeClient
from ..._kube.connect import connect_eks
from ..._kube.records import Node
from ..._nodegroup.account import Account
from ..._nodegroup.spec.launch_templates import LaunchTemplate, LaunchTemplateRef
from ..._nodegroup.spec.naming import by_playbook_name
from ..._rules.resource import Rules, read_rules
from ..plan import Live

T = TypeVar("T")

_KUBERNETES_SECONDS = 20.0


@dataclass(frozen=True)
class Group:
    """Holds a managed group, with the version of its template and the tags of its Auto Scaling group."""

    described: Json
    template: LaunchTemplate | None = None
    # None where they could not be read.
    scaling_tags: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Rights:
    """Holds the policies of a workload's role that this collection has made: ARNs, and documents by name."""

    attached: Sequence[str]
    inline: Mapping[str, Json]


@dataclass(frozen=True)
class Inside:
    """Holds what only Kubernetes knows."""

    nodes: Sequence[Node] = ()
    # The metadata of each ServiceAccount that names an IAM role.
    accounts: Sequence[Json] = ()
    # The principals in aws-auth.
    mapped: Sequence[str] = ()
    releases: Sequence[Json] = ()


@dataclass
class Survey:
    """Holds a cluster as AWS and Kubernetes describe it."""

    cluster: Json
    groups: Mapping[str, Group] = field(default_factory=dict)
    # Each also has `defaultVersion`.
    addons: Sequence[Json] = ()
    # As _access.plan.settings gives them, with `principal_arn` and `created`.
    entries: Sequence[Json] = ()
    associations: Sequence[Json] = ()
    profiles: Sequence[Json] = ()
    made_roles: Sequence[MadeRole] = ()
    rights: Mapping[str, Rights] = field(default_factory=dict)
    has_provider: bool = False
    log_days: int = 0
    rules: Rules = field(default_factory=dict)
    capabilities: Sequence[str] = ()
    identity_providers: Sequence[str] = ()
    inside: Inside = field(default_factory=Inside)
    # A sentence for each part that could not be read.
    unread: list[str] = field(default_factory=list)

    @cached_property
    def live(self) -> Live:
        """The control plane, which tells whether the role has made or adopted it."""
        return Live(cluster_settings(self.cluster))

    @property
    def is_stopped(self) -> bool:
        """Whether a stop holds all its groups."""
        return bool(self.groups) and all(is_stopped(each.described) for each in self.groups.values())


def survey(aws: Aws, cluster: Json) -> Survey:
    """Read the cluster's parts side by side. Raise if its groups cannot be read, as no export would be of use."""
    name, view, unread = cluster["name"], ClusterView(aws, cluster["name"], cluster), list[str]()

    def later(what: str, read: Callable[[], T]) -> Callable[[], T | None]:
        def attempt() -> T | None:
            try:
                return read()
            except ServiceError as error:
                unread.append(f"{what} could not be read. {error}")
                return None

        return start(attempt).result

    def inside(what: str, read: Callable[[KubeClient], list[T]]) -> Callable[[], list[T] | None]:
        deadline = aws.context.deadline.within(_KUBERNETES_SECONDS)
        return later(what, lambda: read(connect_eks(aws, cluster, deadline)))

    addons = later("The add-ons", partial(_addons, aws, cluster))
    entries = later("The access entries", partial(_entries, aws, cluster))
    associations = later("The Pod Identity associations", view.associations)
    profiles = later("The Fargate profiles", partial(all_fargate_profiles, aws, name))
    provider = later("The OIDC provider, and so the identities by IRSA,", view.has_provider)
    logs = later("The log group", partial(find_log_group, aws, name))
    group = cluster_security_group(cluster)
    rules = later("The rules of the security group", lambda: read_rules(aws, group) if group else {})
    capabilities = later("The capabilities", partial(capability_names, aws, name))
    providers = later("The identity providers", partial(_identity_providers, aws, name))
    nodes = inside("The nodes", lambda kube: kube.items(kinds.NODES.path(), Node.parse))
    accounts, mapped = inside("The service accounts", _accounts), inside("aws-auth", _mapped)
    releases = inside("The helm releases", _releases)
    made = roles_made_for(aws, name)
    of_workloads = [each for each in made if each.spec.purpose == WORKLOAD]
    rights = later("The rights of identities", lambda: {x.arn: _rights(aws, x) for x in of_workloads})
    groups = by_playbook_name(each for each in all_nodegroups(aws, name) if each["status"] != "DELETING")
    account = Account(aws, aws.context.deadline)
    templates = {x: later(f"The template of {x}", partial(_template, account, each)) for x, each in groups.items()}
    tags = later(
        "The tags of the Auto Scaling groups",
        lambda: {x: tags_of(account.scaling_group(each) or {}) for x, each in groups.items()},
    )
    log_group = logs()
    return Survey(
        cluster,
        {x: Group(each, templates[x](), (tags() or {}).get(x)) for x, each in groups.items()},
        addons() or (),
        entries() or (),
        associations() or (),
        [each for each in profiles() or () if each["status"] != "DELETING"],
        made,
        rights() or {},
        bool(provider()),
        log_group.days if log_group else 0,
        rules() or {},
        capabilities() or (),
        providers() or (),
        Inside(nodes() or (), accounts() or (), mapped() or (), releases() or ()),
        unread,
    )


def _template(account: Account, described: Json) -> LaunchTemplate | None:
    used = described.get("launchTemplate")
    return account.template(LaunchTemplateRef(used["id"], None, used["version"])) if used else None


def _addons(aws: Aws, cluster: Json) -> list[Json]:
    def with_default(addon: Json) -> Json:
        return {**addon, "defaultVersion": read_offer(aws, addon["addonName"], cluster["version"]).default}

    return parallel_map(with_default, [x for x in all_addons(aws, cluster["name"]) if x["status"] != "DELETING"])


def _entries(aws: Aws, cluster: Json) -> list[Json]:
    def read(arn: str) -> Json | None:
        key = {"clusterName": cluster["name"], "principalArn": arn}
        entry = aws.find("eks", "DescribeAccessEntry", "accessEntry", **key)
        return entry and {**read_settings(aws, key, entry), "principal_arn": arn, "created": entry["createdAt"]}

    if (cluster.get("accessConfig") or {}).get("authenticationMode", "CONFIG_MAP") == "CONFIG_MAP":
        return []
    listed = aws.items("eks", "ListAccessEntries", "accessEntries", clusterName=cluster["name"])
    return list(filter(None, parallel_map(read, sorted(listed))))


def _identity_providers(aws: Aws, cluster: str) -> list[str]:
    found = aws.items("eks", "ListIdentityProviderConfigs", "identityProviderConfigs", clusterName=cluster)
    return [each["name"] for each in found]


def _rights(aws: Aws, role: MadeRole) -> Rights:
    name = role.spec.name
    attached = aws.items("iam", "ListAttachedRolePolicies", "AttachedPolicies", RoleName=name)
    inline = {
        each: aws.call("iam", "GetRolePolicy", RoleName=name, PolicyName=each)["PolicyDocument"]
        for each in aws.items("iam", "ListRolePolicies", "PolicyNames", RoleName=name)
    }
    return Rights(sorted(each["PolicyArn"] for each in attached), inline)


def _accounts(kube: KubeClient) -> list[Json]:
    found = kube.items(kinds.SERVICE_ACCOUNTS.path(), lambda raw: dict(raw["metadata"]), metadata_only=True)
    return [each for each in found if (each.get("annotations") or {}).get(ROLE_ANNOTATION)]


def _mapped(kube: KubeClient) -> list[str]:
    data = read_aws_auth(kube)
    found = (*mappings(data.get("mapRoles")), *mappings(data.get("mapUsers")))
    return [str(each.get("rolearn") or each.get("userarn")) for each in found]


def _releases(kube: KubeClient) -> list[Json]:
    """Of a record, only the chart's name and version are kept: the rest holds values."""

    def described(secret: Json) -> tuple[int, Json]:
        chart, metadata = (read_record(secret).get("chart") or {}).get("metadata") or {}, secret["metadata"]
        revision = Revision.parse(secret)
        names = {"name": metadata["labels"].get("name"), "namespace": metadata["namespace"]}
        return revision.revision, {
            **names,
            "chart": chart.get("name"),
            "version": chart.get("version"),
            "status": revision.status,
        }

    found = kube.items(kinds.SECRETS.path(), described, labels="owner=helm,status!=superseded")
    newest = {(each["namespace"], each["name"]): each for _number, each in sorted(found, key=lambda pair: pair[0])}
    return [each for _key, each in sorted(newest.items()) if each["status"] != "uninstalled"]

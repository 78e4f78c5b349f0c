"""What already runs in a cluster where the role would install its own add-ons, and whether it can be taken over."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from .._addon.catalog import SETTINGS_OBJECTS
from .._addon.dependents import is_eks_alone
from .._addon.spec import AddonSpec
from .._aws.session import Aws
from .._core.checks import Checks, enforce
from .._core.errors import ServiceError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import join_names
from .._core.values import Json
from .._health.system import AWS_CNI, is_cni
from .._kube import kinds
from .._kube.client import KubeClient
from .._kube.connect import connect_eks
from .._kube.records import SYSTEM_NAMESPACE, Node, Workload, helm_release
from .faults import Faults
from .plan import BASE_ADDONS, EBS_DRIVER, IDENTITY_AGENT, METRICS_SERVER, Live
from .spec import RoleSpec

CODES = {
    "addon_customised": """
        Error. Taking over an add-on would reset something that was set by hand: the CNI's address settings or IAM role,
        CoreDNS's Corefile or replicas, or kube-proxy's mode. List the add-on in `eks_addons` with that as its
        `configuration`.
    """,
}

_READ_SECONDS = 15.0
# The workload by which each add-on is recognised.
_WORKLOADS = {
    "vpc-cni": ("DaemonSet", AWS_CNI),
    "kube-proxy": ("DaemonSet", "kube-proxy"),
    "coredns": ("Deployment", "coredns"),
    EBS_DRIVER: ("Deployment", "ebs-csi-controller"),
    IDENTITY_AGENT: ("DaemonSet", IDENTITY_AGENT),
    METRICS_SERVER: ("Deployment", METRICS_SERVER),
}
# The settings of aws-node that change how pods get addresses or reach the network, with the values that EKS gives.
_CNI_DEFAULTS = {
    "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "false",
    "AWS_VPC_K8S_CNI_EXTERNALSNAT": "false",
    "AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS": "",
    "AWS_VPC_ENI_MTU": "9001",
    "ENABLE_POD_ENI": "false",
    "ENABLE_PREFIX_DELEGATION": "false",
    "MINIMUM_IP_TARGET": "",
    "WARM_ENI_TARGET": "1",
    "WARM_IP_TARGET": "",
}
_CORE_DNS_REPLICAS = 2


def with_what_runs(
    aws: Aws,
    spec: RoleSpec,
    cluster: Json,
    live: Live,
    own_addons: Collection[str],
    listed: list[AddonSpec],
    faults: Faults,
) -> Live:
    """Return `live` with what to do about each of `own_addons` that EKS does not manage yet."""
    context = aws.context
    missing = {name for name in own_addons if live.addons.get(name, {}).get("status") in (None, "CREATE_FAILED")}
    if not missing or not cluster.get("endpoint"):
        return live
    kube = connect_eks(aws, cluster, context.deadline.within(_READ_SECONDS))
    try:
        found = [*_read(kube, "DaemonSet"), *_read(kube, "Deployment")]
    except ServiceError as error:
        if not live.adopted:
            return live
        context.warn(
            f"The check for self-managed add-ons was skipped, so the role installs no {join_names(missing, 5)}. {error}"
        )
        return replace(live, foreign=frozenset(missing))
    running = {name: pair for name in missing for pair in found if (pair[0].kind, pair[0].name) == _WORKLOADS[name]}
    # Those that EKS installs with a cluster. Whatever helm or anyone else installed stays theirs.
    adoptable = {name: workload for name, (workload, release) in running.items() if name in BASE_ADDONS and not release}
    taken = adoptable if spec.adopt else {}
    stated = {addon.name: addon for addon in listed}
    if left := running.keys() - taken.keys() - stated.keys():
        how = " To take it over, set eks_adopt." if left & adoptable.keys() else ""
        context.warn(
            f"The add-on {join_names(left, 5)} is self-managed, so the role leaves it alone and does not "
            f"upgrade it.{how}"
        )
    checks: Checks = {"self_managed_addons": lambda: _customised(kube, taken, stated)}
    faults.attempt(lambda: enforce(context, checks, spec.ignore, "The add-ons cannot be taken over as they are."))
    foreign = running.keys() - taken.keys()
    if any(is_cni(workload) and workload.name != AWS_CNI for workload, _release in found):
        foreign |= missing & {"vpc-cni", "kube-proxy"} - running.keys()
    return replace(live, foreign=frozenset(foreign), taken_over=frozenset(taken))


def may_have_nodes(aws: Aws, cluster: Json) -> bool:
    """Return whether the cluster has nodes, or that cannot be told."""
    with suppress(ServiceError):
        kube = connect_eks(aws, cluster, aws.context.deadline.within(_READ_SECONDS))
        return bool(kube.items(kinds.NODES.path(), Node.parse))
    return True


def judged_edits(live: Live) -> list[Json]:
    """Return `ignore` entries for what a takeover overwrites, as addon_customised has judged its edits."""
    objects = [each for name in sorted(live.taken_over) for each in SETTINGS_OBJECTS[name]]
    return [{"code": "addon_overwrites_edits", "object": f"{kind}/{SYSTEM_NAMESPACE}/{name}"} for kind, name in objects]


def _read(kube: KubeClient, kind: str) -> list[tuple[Workload, str]]:
    """Return each workload with the helm release that owns it, or ''. A driver that EKS left behind is not counted."""

    def parse(raw: Json) -> tuple[Workload, str] | None:
        left_by_eks = (kind, raw["metadata"]["name"]) == _WORKLOADS[EBS_DRIVER] and is_eks_alone(raw["metadata"])
        return None if left_by_eks else (Workload.parse(kind, raw), helm_release(raw["metadata"]))

    return list(filter(None, kube.items(kinds.BY_NAME[kind].path(), parse)))


def _customised(kube: KubeClient, taken: Mapping[str, Workload], stated: Mapping[str, AddonSpec]) -> Iterator[Finding]:
    for name, workload in sorted(taken.items()):
        addon = stated.get(name, AddonSpec(name))
        if not addon.resolve_conflicts and (own := list(_changes(kube, addon, workload))):
            yield Finding(
                "addon_customised",
                ERROR,
                f"Addon/{name}",
                f"Taking it over would reset {join_names(own, 5)}.",
                f"List {name} in eks_addons with that as its configuration, or ignore addon_customised to lose it.",
                PERMANENT,
            )


def _changes(kube: KubeClient, addon: AddonSpec, workload: Workload) -> Iterator[str]:
    def data(name: str, key: str) -> str:
        return str(((kube.find(kinds.CONFIG_MAPS.path(SYSTEM_NAMESPACE, name)) or {}).get("data") or {}).get(key, ""))

    stated = addon.configuration or {}
    if addon.name == "vpc-cni":
        for variable, default in _CNI_DEFAULTS.items():
            if (value := workload.settings.get(variable, default)) != default and variable not in (
                stated.get("env") or ()
            ):
                yield f"{variable}={value}"
        account = (kube.find(kinds.SERVICE_ACCOUNTS.path(SYSTEM_NAMESPACE, AWS_CNI)) or {}).get("metadata", {})
        if "eks.amazonaws.com/role-arn" in (account.get("annotations") or {}) and not (
            addon.service_account_role_arn or addon.pod_identity
        ):
            yield "the IAM role of its service account"
    elif addon.name == "coredns":
        if workload.desired > _CORE_DNS_REPLICAS and not stated.keys() & {"replicaCount", "autoScaling"}:
            yield f"its {workload.desired} replicas"
        if "corefile" not in stated and is_custom_corefile(data("coredns", "Corefile")):
            yield "its Corefile"
    elif "mode" not in stated and re.search(
        r'^mode: "?(ipvs|nftables)', data("kube-proxy-config", "config"), re.MULTILINE
    ):
        yield "its mode"


def is_custom_corefile(corefile: str) -> bool:
    """Whether it answers otherwise than EKS's: with another zone, another upstream, or names of its own."""
    lines = [line.split() for line in corefile.splitlines() if line.split()]
    zones = sum(not line[:1].isspace() and "{" in line for line in corefile.splitlines())
    upstreams = {words[2] for words in lines if words[0] == "forward" and len(words) > 2}
    own_names = any(words[0] in ("file", "hosts", "import", "rewrite", "template") for words in lines)
    return zones > 1 or own_names or bool(upstreams - {"/etc/resolv.conf"})

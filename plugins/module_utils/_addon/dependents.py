"""What stops working, or is deleted, when an add-on is removed. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import counted, join_names
from .._core.values import JsonView
from .._health.system import is_fargate, needs_cni
from .._kube.objects import Service
from .._kube.records import Node, Workload
from .catalog import API_GROUPS, COREDNS, EKS_MANAGER, IDENTITY_AGENT, KUBE_PROXY, VPC_CNI
from .spec import AddonSpec

CODES = {
    "addon_in_use": """
        Error. Something relies on the add-on that is to be removed. Install its replacement first, or set `preserve`.
        [What relies on an add-on](addons.md#what-relies-on-an-add-on) has the rules.
    """,
    "addon_deletes_objects": """
        Error, with or without nodes. The removal deletes a CustomResourceDefinition, and with it objects that the
        add-on did not bring, such as VolumeSnapshots or ENIConfigs. Set `preserve` to keep them.

        A definition counts as the add-on's if EKS applied it and an `app.kubernetes.io` label names the add-on. The
        definitions of `vpc-cni`, `snapshot-controller`, `adot`, `amazon-cloudwatch-observability`, `cert-manager` and
        `external-dns` are also known by their API group. Others are not found.
    """,
}

OWNER_LABELS = ("app.kubernetes.io/name", "app.kubernetes.io/instance", "app.kubernetes.io/part-of")
# What removing each add-on does to the nodes that rely on it, and what to do first.
_EFFECTS = {
    VPC_CNI: ("New pods there would get no network.", "Install another CNI first"),
    KUBE_PROXY: ("Service addresses would stop working there.", "Install a replacement for kube-proxy first"),
    COREDNS: ("Pods there could resolve no names.", "Install another cluster DNS first"),
    IDENTITY_AGENT: ("Pods there would get no AWS credentials.", "Delete the Pod Identity associations first"),
}


def unserved(nodes: Iterable[Node], agent: Workload | None, replacements: Sequence[Workload]) -> list[Node]:
    """Return the nodes that the DaemonSet `agent` serves and no running replacement does."""
    return [
        node
        for node in nodes
        if agent and needs_cni(node) and agent.placement.selects(node)
        if not any(other.ready and other.placement.selects(node) for other in replacements)
    ]


def without_dns(nodes: Iterable[Node], coredns: Workload | None, services: Sequence[Service]) -> list[Node]:
    """Return the nodes whose pods only CoreDNS serves. `services` are those in kube-system that listen on port 53."""
    if coredns is None:
        return []
    # The Service kube-dns goes with the add-on, whatever it selects.
    own = [
        service
        for service in services
        if service.name == "kube-dns" or (service.selector and service.selector.matches(coredns.pod_labels))
    ]
    if any(service.endpoint_nodes for service in services if service not in own):
        return []
    # A Fargate node runs one pod, so one that runs CoreDNS has no client of it. Auto Mode nodes have their own DNS.
    hosts = {name for service in own for name in service.endpoint_nodes}
    return [
        node
        for node in nodes
        if node.labels.get("eks.amazonaws.com/compute-type") != "auto" and not (is_fargate(node) and node.name in hosts)
    ]


def identities_left(associations: Iterable[JsonView], wanted: Sequence[AddonSpec]) -> list[str]:
    """Return the service accounts that will use Pod Identity once the task has converged all of `wanted`."""
    restated = {
        addon.name for addon in wanted if (addon.pod_identity is not None if addon.present else not addon.preserve)
    }
    kept = [f"{each['namespace']}/{each['serviceAccount']}" for each in associations if owner_of(each) not in restated]
    return kept + [account for addon in wanted if addon.present for account in addon.pod_identity or ()]


def owner_of(association: JsonView) -> str:
    """Return the add-on that made a Pod Identity association, or ''. Its ARN ends in addon/CLUSTER/NAME/ID."""
    return "".join((association.get("ownerArn") or "").split("/")[2:3])


def applied_by_eks(metadata: JsonView) -> bool:
    """Return whether EKS manages any field of the object, as it does for those of an add-on."""
    return any(entry.get("manager") == EKS_MANAGER for entry in metadata.get("managedFields") or ())


def owns_definition(addon: str, metadata: JsonView) -> bool:
    """Return whether EKS installed this CustomResourceDefinition as part of the add-on."""
    labels = metadata.get("labels") or {}
    in_group = any(metadata["name"].endswith(f".{group}") for group in API_GROUPS.get(addon, ()))
    return applied_by_eks(metadata) and (in_group or any(labels.get(key) == addon for key in OWNER_LABELS))


def needed_by_nodes(addon: str, nodes: Sequence[Node], detail: str = "") -> Iterator[Finding]:
    """Yield an error if any nodes rely on the add-on. `detail` is added to its message."""
    if nodes:
        effect, first = _EFFECTS[addon]
        which = f"{counted(len(nodes), 'node')} ({join_names(node.name for node in nodes)})"
        yield _in_use(addon, f"It serves {which}, and nothing else does. {effect}{detail}", first)


def needed_by_groups(addon: str, groups: Sequence[str], detail: str = "") -> Iterator[Finding]:
    """Yield an error if any groups have nodes. Use it when Kubernetes cannot be read to look for a replacement."""
    if groups:
        effect, first = _EFFECTS[addon]
        seen = f"The node group {join_names(groups)} has nodes, and Kubernetes could not be read"
        yield _in_use(addon, f"{seen} to look for a replacement. {effect}{detail}", first)


def needed_by_volumes(addon: str, volumes: Sequence[str]) -> Iterator[Finding]:
    """Yield an error if any volumes use the add-on's driver."""
    if volumes:
        message = (
            f"It is the driver of {counted(len(volumes), 'volume')} ({join_names(volumes)}). "
            "Without it they cannot be mounted, unmounted or deleted."
        )
        yield _in_use(addon, message, "Move the data to other volumes first")


def deleted_objects(addon: str, definition: str, objects: Sequence[JsonView]) -> Iterator[Finding]:
    """Yield an error if the definition has objects that EKS did not apply. `objects` holds their metadata."""
    names = [
        "/".join(filter(None, (each.get("namespace"), each["name"]))) for each in objects if not applied_by_eks(each)
    ]
    if names:
        yield Finding(
            "addon_deletes_objects",
            ERROR,
            f"CustomResourceDefinition/{definition}",
            f"Removing the add-on {addon} deletes this definition and, for good, "
            f"its {counted(len(names), 'object')} ({join_names(names)}).",
            "Set preserve: true to keep them. To lose them, pass ignore: [{code: addon_deletes_objects}].",
            PERMANENT,
        )


def _in_use(addon: str, message: str, first: str) -> Finding:
    remedy = (
        f"{first}, or set preserve: true to keep it running unmanaged. "
        f"To remove it anyway, pass ignore: [{{code: addon_in_use, object: {addon}}}]."
    )
    return Finding("addon_in_use", ERROR, f"Addon/{addon}", message, remedy, PERMANENT)


def editors(metadata: JsonView) -> list[str]:
    """Name the clients other than EKS that have set the object's spec or data. A restart or a scaling is no edit."""
    return [
        entry.get("manager") or "an unknown client"
        for entry in metadata.get("managedFields") or ()
        if entry.get("manager") not in (EKS_MANAGER, "kubectl-rollout") and not entry.get("subresource")
        if {"f:spec", "f:data"} & (entry.get("fieldsV1") or {}).keys()
    ]


def is_eks_alone(metadata: JsonView) -> bool:
    """Return whether EKS applied the object and nobody has edited it, so that taking it over loses nothing."""
    return applied_by_eks(metadata) and not editors(metadata)

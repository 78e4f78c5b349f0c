"""Chooses the checks that a task's changes call for, and gives each its reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from .._aws.principals import read_principal
from .._aws.session import Aws
from .._core.checks import Checks
from .._core.context import Context
from .._core.errors import ServiceError
from .._core.findings import Finding
from .._core.text import join_names
from .._core.values import Json
from .._health.system import AWS_CNI, needs_cni
from .._kube.records import SYSTEM_NAMESPACE, Workload
from . import dependents, settings
from .catalog import COREDNS, CSI_DRIVERS, IDENTITY_AGENT, KNOWN_NAMES, KUBE_PROXY, SETTINGS_OBJECTS, VPC_CNI
from .eks_auth import check_eks_auth
from .offers import unknown_name
from .plan import Change
from .reader import AddonReader

# How long a Kubernetes API that does not answer is tried.
_READ_SECONDS = 30.0


class AddonChecks:
    """Chooses the checks for changes to add-ons.

    `cluster` is None when it does not exist yet. A role for which `is_planned` holds is not looked up.
    `node_subnets` are where the nodes will be, if that is not where they are.
    """

    def __init__(
        self,
        context: Context,
        aws: Aws,
        cluster: Json | None,
        changes: Sequence[Change],
        is_planned: Callable[[str], bool],
        node_subnets: Sequence[str] | None = None,
    ) -> None:
        self._node_subnets = node_subnets
        self._context, self._aws, self._cluster = context, aws, cluster
        self._changes, self._is_planned = changes, is_planned

    def needed(self) -> Checks:
        """Return the checks that the changes call for, by name. None is run yet."""
        checks: Checks = {}
        reader = self._new_reader()
        for change in self._changes:
            name = change.wanted.name
            if change.wanted.present:
                checks |= self._of_settings(reader, change)
            elif change.removes and reader and not change.wanted.preserve:
                checks |= self._of_removal(reader, name)
            elif not change.exists and name not in KNOWN_NAMES:
                kubernetes = self._cluster["version"] if self._cluster else None
                checks[f"name ({name})"] = partial(unknown_name, self._aws, name, kubernetes)
        return checks

    def _new_reader(self) -> AddonReader | None:
        return (
            AddonReader(self._aws, self._cluster, self._context.deadline.within(_READ_SECONDS))
            if self._cluster
            else None
        )

    def _of_settings(self, reader: AddonReader | None, change: Change) -> Checks:
        """Return the checks of an install or update, for only those settings that change."""
        name, new = change.wanted.name, change.settings
        if not new:
            return {}
        checks: Checks = {f"settings ({name})": partial(settings.dropped, name, change.before, new)}
        if change.wanted.configuration and change.version and new.keys() & {"configuration", "version"}:
            checks[f"configuration ({name})"] = partial(self._schema, name, change.version, change.wanted.configuration)
        if new.get("service_account_role_arn") or new.get("pod_identity"):
            checks[f"roles ({name})"] = partial(self._roles, new)
        if new.get("pod_identity"):
            checks[f"eks_auth ({name})"] = partial(
                check_eks_auth, self._aws.impatient(), name, self._cluster, self._node_subnets
            )
        # These add-ons are known to run in kube-system. Another's namespace is not known before it is installed.
        if reader and new.get("pod_identity") and name in SETTINGS_OBJECTS:
            checks[f"associations ({name})"] = lambda: settings.taken_identities(change, reader.associations())
        if reader and change.wanted.resolve_conflicts == "OVERWRITE":
            checks[f"edits ({name})"] = partial(_edits, reader, name)
        return checks

    def _of_removal(self, reader: AddonReader, name: str) -> Checks:
        """Return the checks of what a removal would delete, and of what relies on the add-on."""
        checks: Checks = {f"custom_resources ({name})": partial(_custom_objects, reader, name)}
        if name in CSI_DRIVERS:
            checks[f"dependents ({name})"] = partial(_volumes, reader, name)
        elif name == IDENTITY_AGENT:
            checks[f"dependents ({name})"] = partial(self._identities, reader)
        elif name in (VPC_CNI, KUBE_PROXY, COREDNS):
            checks[f"dependents ({name})"] = partial(_networking, reader, name)
        return checks

    def _schema(self, name: str, version: str, configuration: Json) -> Iterator[Finding]:
        reply = self._aws.call("eks", "DescribeAddonConfiguration", addonName=name, addonVersion=version)
        return settings.unknown_settings(name, version, configuration, reply.get("configurationSchema") or "{}")

    def _roles(self, new: Json) -> Iterator[Finding]:
        of_pods = set((new.get("pod_identity") or {}).values())
        for arn in sorted(filter(None, {*of_pods, new.get("service_account_role_arn")})):
            # Another account's role cannot be looked up.
            if not self._is_planned(arn) and arn.split(":")[4] == self._aws.identity()["Account"]:
                role = read_principal(self._aws, "Role", arn.rpartition("/")[2], self._context.deadline)
                yield from settings.role_faults(arn, role, pod_identity=arn in of_pods)

    def _identities(self, reader: AddonReader) -> Iterator[Finding]:
        """Find the nodes whose pods need the Pod Identity agent, or else the node groups that EKS shows."""
        accounts = dependents.identities_left(reader.associations(), [change.wanted for change in self._changes])
        if not accounts:
            return
        detail = f" Pod Identity is used by the service account {join_names(accounts)}."
        try:
            nodes = reader.nodes()
        except ServiceError:
            yield from dependents.needed_by_groups(IDENTITY_AGENT, reader.groups_with_nodes(), detail)
            raise
        yield from dependents.needed_by_nodes(IDENTITY_AGENT, list(filter(needs_cni, nodes)), detail)


def _networking(reader: AddonReader, name: str) -> Iterator[Finding]:
    """Judge vpc-cni, kube-proxy or coredns by the live nodes, or else by the node groups that EKS shows."""
    try:
        nodes = reader.nodes()
        if not nodes:
            return
        agents = {each.name: each for each in reader.daemon_sets() if each.namespace == SYSTEM_NAMESPACE}
    except ServiceError:
        yield from dependents.needed_by_groups(name, reader.groups_with_nodes())
        raise
    if name == VPC_CNI:
        harmed = dependents.unserved(nodes, agents.get(AWS_CNI), reader.other_cnis())
    elif name == KUBE_PROXY:
        harmed = dependents.unserved(nodes, agents.get(KUBE_PROXY), reader.other_proxies())
    else:
        raw = reader.system_object("Deployment", COREDNS)
        harmed = dependents.without_dns(
            nodes, Workload.parse("Deployment", raw) if raw else None, reader.dns_services()
        )
    yield from dependents.needed_by_nodes(name, harmed)


def _volumes(reader: AddonReader, name: str) -> Iterator[Finding]:
    """Where no node is left, as in a teardown, no volume is in use."""
    if (volumes := reader.volumes(CSI_DRIVERS[name])) and reader.nodes():
        yield from dependents.needed_by_volumes(name, volumes)


def _custom_objects(reader: AddonReader, name: str) -> Iterator[Finding]:
    for definition, objects in reader.custom_objects(name):
        yield from dependents.deleted_objects(name, definition, objects)


def _edits(reader: AddonReader, name: str) -> Iterator[Finding]:
    for kind, object_name in SETTINGS_OBJECTS.get(name, ()):
        if found := reader.system_object(kind, object_name):
            yield from settings.overwritten(name, f"{kind}/{SYSTEM_NAMESPACE}/{object_name}", found["metadata"])

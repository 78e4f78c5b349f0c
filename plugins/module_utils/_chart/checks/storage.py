"""Whether each claim will get a volume, and from which nodes that can be used. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..._core.findings import CONVERGING, ERROR, PERMANENT, WARNING, Check, Finding
from ..._core.text import join_names
from ..._core.values import JsonView
from ..._health.storage import AUTO_MODE_EBS, INSTALL_EBS, default_class, driver_of
from ..._kube.objects import EBS, driver_of_volume
from ..._scheduling.pods import PodRequest
from ..._scheduling.quantities import amount, spell
from ..._scheduling.volumes import Reach
from ..chart import Stage
from ..context import ChartContext
from ..dry_runs import DryRunResults
from ..pending_objects import labels_of
from .claims import CLAIM, Claim, classless_resources, named_claim, outdated_claims, private_claims, shared_claims
from .drivers import driver_finding, mount_finding
from .remedies import for_unbound_claims
from .rollout import Rollout

_READS = ("storageclasses", "persistentvolumeclaims", "persistentvolumes", "csidrivers", "csinodes")
_ZONE = "topology.kubernetes.io/zone"
MANY_NODES = frozenset({"ReadWriteMany", "ReadOnlyMany"})


@dataclass(frozen=True)
class Binding:
    """Where a claim's volume comes from, or the finding that says why it gets none."""

    finding: Finding | None = None
    reach: Reach | None = None
    # Completes "it uses ...", for what bears on scheduling but is not modelled.
    unmodelled: str = ""
    driver: str = ""
    class_name: str = ""
    waits_for_pod: bool = False
    # What stands in the way only if a new pod has to mount it.
    unmountable: Finding | None = None


class Volumes:
    """The install's claims, each matched with a volume or a class."""

    def __init__(self, context: ChartContext, rollouts: Sequence[Rollout], results: DryRunResults) -> None:
        self._context = context
        self._unreadable = context.snapshot.unreadable(*_READS)
        # As the API server read them, so of the right shape.
        own = [
            (dry_run.obj, reply.admitted) for dry_run, reply in results if reply and reply.admitted and not dry_run.made
        ]
        self._classes = {
            **context.storage.classes,
            **{obj.name: raw for obj, raw in own if obj.kind == "StorageClass"},
        }
        self._volumes = {
            **{obj.name: raw for obj, raw in own if obj.kind == "PersistentVolume"},
            **context.storage.volumes,
        }
        declared = {obj.name for obj in context.chart.all_of("StorageClass", "PersistentVolume")}
        if unseen := declared - self._classes.keys() - self._volumes.keys():
            self._unreadable = f"{self._unreadable} {join_names(unseen)} of the chart could not be dry-run.".strip()
        self._taken: set[str] = set()
        self.bindings: dict[Claim, Binding] = {}
        self._shared = {rollout: shared_claims(context, rollout) for rollout in rollouts}
        self._private = {rollout: list(private_claims(context, rollout)) for rollout in rollouts}
        self._users: Counter[Claim] = Counter()
        for rollout, claims in self._shared.items():
            if not rollout.template.transient:
                self._users.update(dict.fromkeys(claims, 2 if rollout.template.daemon else rollout.template.replicas))
        self._own = [named_claim(context, obj, obj.name) for obj in context.chart.all_of(CLAIM)]
        private = (claim for batches in self._private.values() for _pods, claims in batches for claim in claims)
        for claim in (*self._own, *(claim for claims in self._shared.values() for claim in claims), *private):
            if claim not in self.bindings:
                self.bindings[claim] = (
                    Binding() if self._unreadable or claim.state == "malformed" else self._bind(claim)
                )

    def check(self) -> Check:
        """Return the storage check. It is skipped if the claims, classes or drivers could not be read."""
        findings = [binding.finding for binding in self.bindings.values() if binding.finding]
        if self._unreadable:
            return Check("storage", skipped=self._unreadable if self.bindings else "")
        for rollout in self._private:
            outdated = outdated_claims(self._context, rollout.obj)
            refs = {f"{CLAIM}/{rollout.obj.namespace}/{name}" for name in outdated}
            remedy = for_unbound_claims(rollout.obj.namespace, outdated)
            findings = [replace(each, remedy=remedy) if each.object in refs else each for each in findings]
        findings += (*self._unmountable(), *self._unshareable(), *self._never_used(), *self._left_to_operators())
        malformed = [claim.ref for claim in self.bindings if claim.state == "malformed"]
        gap = f"{join_names(malformed)}: its size or access modes cannot be read." if malformed else ""
        return Check("storage", tuple(findings), gap)

    def pod_requests(self, rollout: Rollout) -> list[PodRequest]:
        """Return the workload's new pods, split where their volumes tie them to different nodes."""
        pod = rollout.pod_request()
        alike: Counter[tuple[tuple[Reach, ...], tuple[str, ...]]] = Counter()
        for pods, private in self._private[rollout]:
            claims = [*self._shared[rollout], *private]
            reaches = tuple(dict.fromkeys(filter(None, (self.bindings[claim].reach for claim in claims))))
            alike[reaches, tuple(dict.fromkeys(self._unmodelled(pod, claims)))] += pods
        return [
            replace(pod, replicas=pods, volumes=reaches, unmodelled=(*pod.unmodelled, *unmodelled))
            for (reaches, unmodelled), pods in alike.items()
        ]

    def _unmodelled(self, pod: PodRequest, claims: Sequence[Claim]) -> Iterator[str]:
        """Name what these claims mean for scheduling that is not modelled."""
        for claim in claims:
            binding = self.bindings[claim]
            if binding.unmodelled:
                yield binding.unmodelled
            if self._users[claim] > 1 and not claim.modes & MANY_NODES and len(self._context.snapshot.nodes) > 1:
                yield f"claim {claim.name}, which several pods share but only one node can mount"
        for driver in {self.bindings[claim].driver for claim in claims} & self._context.storage.registered.keys():
            if doubt := self._driver_doubt(pod, driver):
                yield doubt

    def _driver_doubt(self, pod: PodRequest, driver: str) -> str:
        """Describe a driver that some of the pod's nodes lack, or an attach limit that may be reached, or return ''."""
        limits = self._context.storage.registered[driver]
        nodes = [node.name for node in self._context.snapshot.nodes if pod.placement.allows(node)]
        if lacking := [name for name in nodes if name not in limits]:
            return f"driver {driver}, which is missing from {join_names(lacking)}"
        if not any(limits[name] for name in nodes):
            return ""
        attached = Counter(each.node_name for each in self._context.running_pods for _claim in each.claims)
        new = sum(claim.count for claim, binding in self.bindings.items() if binding.driver == driver)
        spare = [max(0, (limits[name] or new) - attached[name]) for name in nodes]
        return f"more volumes of {driver} than some nodes can attach" if min(spare) < new else ""

    def _bind(self, claim: Claim) -> Binding:
        """Find the claim's volume: the one that it names, else a free one, else one that its class provisions."""
        if claim.state == "missing":
            message = "A pod mounts it, but it does not exist and the install does not make it in time."
            return _fault(claim, message, "Create it first, or have the chart make it.")
        if claim.state == "Terminating":
            remedy = (
                "To keep its data, first set persistentVolumeReclaimPolicy: Retain on its volume. "
                "Then stop the pods that still use it. The claim then goes, and without Retain so does the data."
            )
            return _fault(claim, "It is being deleted, and no new pod can use it.", remedy, CONVERGING)
        if claim.volume_name:
            if volume := self._volumes.get(claim.volume_name):
                trouble = mount_finding(self._context, volume) or self._attach_finding(volume)
                return Binding(reach=Reach.of_volume(volume), driver=driver_of_volume(volume), unmountable=trouble)
            message = f"Its volume {claim.volume_name} does not exist, or belongs to another claim."
            remedy = (
                "Restore the volume from its disk or a snapshot. "
                "Or delete the claim, so that a new one is made: that one starts empty, without the old data."
            )
            return _fault(claim, message, remedy)
        class_name = self._default_class() if claim.class_name is None else claim.class_name
        return self._static(claim, class_name) or self._dynamic(claim, class_name)

    def _attach_finding(self, volume: JsonView) -> Finding | None:
        """Return an error if an existing EBS volume cannot be attached, because the driver's controller is down."""
        of_class = {"metadata": {"name": volume["spec"].get("storageClassName") or EBS}, "provisioner": EBS}
        finding = driver_finding(self._context, of_class) if driver_of_volume(volume) == EBS else None
        return finding if finding and finding.severity == ERROR and self._context.storage.controllers else None

    def _default_class(self) -> str:
        """Return the name of the default StorageClass, or ''."""
        default = default_class(self._classes.values())
        return str(default["metadata"]["name"]) if default else ""

    def _no_default(self) -> str:
        """Return the remedy for a missing default class. Naming a class helps only if its driver is there."""
        storage = self._context.storage
        working = [name for name, each in self._provisioning().items() if driver_of(each) in storage.drivers]
        cure = "nodeready.aws.eks_storage_class, which makes an encrypted gp3 class the default"
        if working or EBS in storage.drivers:
            named = f"Name {join_names(working)} in the chart's values, or run" if working else "Run"
            return f"{named} {cure}."
        return f"No class has a driver. {INSTALL_EBS} Then run {cure}."

    def _static(self, claim: Claim, class_name: str) -> Binding | None:
        """Reserve free PersistentVolumes for the claim. Return None if too few match."""
        free = {name: each for name, each in self._volumes.items() if name not in self._taken}
        suitable = {name: each for name, each in free.items() if _suits(each, claim, class_name)}
        if len(suitable) < claim.count:
            return None
        self._taken.update(sorted(suitable)[: claim.count])
        reaches = [Reach.of_volume(each) for each in suitable.values()]
        troubles = [mount_finding(self._context, each) for each in suitable.values()]
        binding = Binding(class_name=class_name, unmountable=troubles[0] if all(troubles) else None)
        if not any(reach.terms or reach.zones for reach in reaches):
            return binding
        if len(reaches) == 1 and class_name not in self._provisioning():
            return replace(binding, reach=reaches[0])
        return replace(binding, unmodelled="one of several existing volumes that are tied to nodes")

    def _provisioning(self) -> dict[str, JsonView]:
        return {name: each for name, each in self._classes.items() if driver_of(each) != "kubernetes.io/no-provisioner"}

    def _dynamic(self, claim: Claim, class_name: str) -> Binding:
        """Return how the class would provision the claim's volume, or why it cannot."""
        there = f"The cluster has {join_names(self._classes, 5) or 'no StorageClass'}."
        if claim.class_name is None and not class_name:
            return _fault(claim, f"It names no StorageClass, and there is no default one. {there}", self._no_default())
        if class_name and class_name not in self._classes:
            return _fault(
                claim, f"Its StorageClass {class_name} does not exist. {there}", "Create it, or name another."
            )
        if class_name not in self._provisioning():
            need = f"{claim.count} of {spell('storage', claim.size)}, {join_names(claim.modes)}"
            message = f"Nothing provisions volumes for it, and too few free PersistentVolumes match (it needs {need})."
            return _fault(claim, message, "Create the volumes, or name a class that has a provisioner.")
        storage_class = self._classes[class_name]
        driver = driver_of(storage_class)
        zonal = driver in (EBS, AUTO_MODE_EBS)
        if zonal and claim.modes & MANY_NODES and claim.volume_mode != "Block":
            message = (
                f"It asks for {join_names(claim.modes & MANY_NODES)}, but an EBS file system mounts on one node only."
            )
            return _fault(claim, message, "Use ReadWriteOnce, or a class of EFS or FSx.")
        waits = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        zones = {node.labels.get(_ZONE) for node in self._context.snapshot.nodes}
        binds_before_pod = zonal and not waits and len(zones) > 1
        unmodelled = (
            f"class {class_name}, which picks a volume's zone before the pod has a node" if binds_before_pod else ""
        )
        if driver in self._context.storage.capacity_bound:
            unmodelled = f"class {class_name}, whose driver limits each node's capacity"
        reach = Reach.of_class(storage_class) if waits or zonal else None
        return Binding(driver_finding(self._context, storage_class), reach, unmodelled, driver, class_name, waits)

    def _unmountable(self) -> Iterator[Finding]:
        for rollout, shared in self._shared.items():
            private = (claim for _pods, claims in self._private[rollout] for claim in claims)
            if rollout.new_pods:
                yield from filter(None, (self.bindings[claim].unmountable for claim in (*shared, *private)))

    def _left_to_operators(self) -> Iterator[Finding]:
        """Warn of custom resources that lack a default class. Helm does not wait for them, so `verified` holds."""
        for obj in () if self._default_class() else classless_resources(self._context.chart):
            message = "It seems to ask its operator for a volume, but names no StorageClass, and there is no default."
            yield Finding("storage_unavailable", WARNING, obj.ref, message, self._no_default())

    def _unshareable(self) -> Iterator[Finding]:
        for claim, pods in self._users.items():
            if pods > 1 and "ReadWriteOncePod" in claim.modes:
                message = "It is ReadWriteOncePod, but several pods mount it."
                yield Finding("storage_unavailable", ERROR, claim.ref, message, "Run one replica.", PERMANENT)

    def _never_used(self) -> Iterator[Finding]:
        early = (claims for rollout, claims in self._shared.items() if rollout.obj.stage is not Stage.AFTER)
        used = {claim.ref for claims in early for claim in claims}
        for claim in self._own:
            if claim.ref not in used and self.bindings[claim].waits_for_pod:
                message = (
                    "It binds when a pod first uses it, and none of the install's does. `helm --wait` waits for it."
                )
                remedy = "Install without waiting, or give it a class that binds at once."
                yield Finding("storage_unavailable", WARNING, claim.ref, message, remedy, undecided=True)


def _fault(claim: Claim, message: str, remedy: str, grace: float = PERMANENT) -> Binding:
    return Binding(Finding("storage_unavailable", ERROR, claim.ref, message, remedy, grace))


def _suits(volume: JsonView, claim: Claim, class_name: str) -> bool:
    """Return whether the volume can be bound to the claim: it is reserved for it, or is free and matches."""
    spec = volume["spec"]
    if reserved := spec.get("claimRef"):
        return not reserved.get("uid") and (reserved.get("namespace"), reserved.get("name")) == (
            claim.namespace,
            claim.name,
        )
    return (
        spec.get("storageClassName", "") == class_name
        and spec.get("volumeMode", "Filesystem") == claim.volume_mode
        and claim.modes <= set(spec["accessModes"])
        and amount("storage", spec["capacity"]["storage"]) >= claim.size
        and claim.selector.matches(labels_of(volume))
    )

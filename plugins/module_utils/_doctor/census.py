"""What the doctor reads beyond the gate's snapshot. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from .._chart.observe.last_words import LastWords
from .._core.text import one_line
from .._core.values import Json, JsonView, timestamp
from .._health.controllers import Controller
from .._health.pod_faults import PodFault
from .._health.snapshot import Drivers
from .._helm.record import Revision, StoredObject
from .._iam.trust import Home
from .._identity.spec import IdentitySpec
from .._kube.objects import Event
from .._kube.records import Workload, conditions, controller_of
from .inventory import Inventory
from .routes import Routes


@dataclass(frozen=True, slots=True)
class Claim:
    """Holds a PersistentVolumeClaim that is not bound."""

    namespace: str
    name: str
    uid: str
    phase: str
    # None if it names none and there was no default. '' asks for a volume without a class.
    storage_class: str | None
    # Whether the scheduler has chosen a node for it, which a class that binds late waits for.
    has_node: bool
    created: float

    @classmethod
    def parse(cls, raw: JsonView) -> Claim | None:
        """Return the record of the API's object, or None if it is bound or being deleted."""
        metadata, phase = raw["metadata"], raw.get("status", {}).get("phase", "Pending")
        if phase == "Bound" or "deletionTimestamp" in metadata:
            return None
        has_node = "volume.kubernetes.io/selected-node" in (metadata.get("annotations") or {})
        created, storage_class = timestamp(metadata["creationTimestamp"]), raw["spec"].get("storageClassName")
        return cls(metadata["namespace"], metadata["name"], metadata["uid"], phase, storage_class, has_node, created)

    @property
    def ref(self) -> str:
        """The claim as the object of a finding."""
        return f"PersistentVolumeClaim/{self.namespace}/{self.name}"


@dataclass(frozen=True, slots=True)
class Job:
    """Holds a Job, and how it has ended."""

    workload: Workload
    # The name of the CronJob that made it, or ''.
    cron_job: str = ""
    # Whether it should have a pod now.
    is_active: bool = True
    has_succeeded: bool = False
    # How it has failed, for good or again and again, or ''.
    failure: str = ""
    created: float = 0.0
    is_hook: bool = False

    @classmethod
    def parse(cls, raw: JsonView) -> Job:
        """Return the record of the API's object."""
        metadata, status = raw["metadata"], raw.get("status", {})
        met = {name: each for name, each in conditions(raw).items() if each["status"] == "True"}
        # Between failures a Job has no pod either, and no refusal is to blame.
        pods = status.get("active", 0) + status.get("failed", 0)
        kind, name = controller_of(metadata)
        failed, attempts = met.get("Failed"), status.get("failed", 0)
        is_active = not met and not raw["spec"].get("suspend")
        is_hook = "helm.sh/hook" in (metadata.get("annotations") or {})
        # A later attempt may be doing well. A hook is judged only once its release has failed.
        keeps_failing = is_active and attempts > 1 and (is_hook or not (status.get("succeeded") or status.get("ready")))
        so_far = f"{attempts} attempts so far, and it is still trying" if keeps_failing else ""
        return cls(
            replace(Workload.parse("Job", raw), desired=1, created_pods=pods),
            name if kind == "CronJob" else "",
            is_active,
            "Complete" in met,
            one_line(f"{failed.get('reason', '')}: {failed.get('message', '')}") if failed else so_far,
            timestamp(metadata["creationTimestamp"]),
            is_hook,
        )

    @property
    def owner(self) -> str:
        """Its CronJob or itself, as a finding names it. The Jobs of one CronJob share their faults."""
        return f"CronJob/{self.workload.namespace}/{self.cron_job}" if self.cron_job else self.workload.ref


@dataclass(frozen=True, slots=True)
class Autoscaler:
    """Holds a HorizontalPodAutoscaler that cannot do its work."""

    namespace: str
    name: str
    # 'KIND/NAMESPACE/NAME' of what it scales.
    target: str
    reason: str
    message: str
    since: float = 0.0

    @classmethod
    def parse(cls, raw: JsonView) -> Autoscaler | None:
        """Return the record, or None if it works or its target is scaled to zero."""
        metadata, target, states = raw["metadata"], raw["spec"]["scaleTargetRef"], conditions(raw)
        for each in filter(None, map(states.get, ("AbleToScale", "ScalingActive"))):
            if each["status"] == "False" and each.get("reason") != "ScalingDisabled":
                ref, since = f"{target['kind']}/{metadata['namespace']}/{target['name']}", each["lastTransitionTime"]
                said = each.get("reason", ""), one_line(each.get("message", ""))
                return cls(metadata["namespace"], metadata["name"], ref, *said, timestamp(since))
        return None


@dataclass(frozen=True)
class Identity:
    """Holds the IAM role that a service account is given."""

    spec: IdentitySpec
    # Those of its trust policy. None if the role does not exist.
    statements: list[Json] | None = None
    # Whether the token's audience is not the usual one, so that the trust is not judged.
    has_own_audience: bool = False


@dataclass(frozen=True)
class Identities:
    """Holds what gives pods their AWS rights. Without a `home`, AWS was not asked."""

    home: Home | None = None
    # Each service account that is given a role, by its namespace and name. None stands for a role that was not read.
    given: Mapping[tuple[str, str], Identity | None] = field(default_factory=dict)
    # Whether `given` lacks none.
    is_complete: bool = False
    issuer: str = ""
    provider_arn: str = ""
    # The audiences of the cluster's OIDC provider in IAM: none if that is missing, and None if it was not read.
    audiences: Collection[str] | None = None
    # Among the nodes of crashing pods: those whose instance metadata no pod off the host's network can reach.
    closed_metadata: Collection[str] = ()
    unread: str = ""
    # By a service account in use: its role, where that is in another account and so cannot be read.
    foreign: Mapping[tuple[str, str], str] = field(default_factory=dict)


@dataclass(frozen=True)
class Census:
    """Holds what was read of all namespaces. Workloads, pods and the events about them go into the snapshot."""

    claims: tuple[Claim, ...] = ()
    classes: Mapping[str, JsonView] = field(default_factory=dict)
    drivers: Drivers = field(default_factory=Drivers)
    # By namespace and name: the revisions, and for a deployed release the objects, without their content.
    releases: Mapping[tuple[str, str], tuple[Revision, ...]] = field(default_factory=dict)
    manifests: Mapping[tuple[str, str], tuple[StoredObject, ...] | None] = field(default_factory=dict)
    # By the owner: the newest pod that the kubelet has refused for good.
    rejected: Mapping[str, PodFault] = field(default_factory=dict)
    # By the owner of pods that are not Ready: the well-known controller, unless the pod has AWS keys of its own.
    controllers: Mapping[str, Controller] = field(default_factory=dict)
    # By the owner of a crashing pod, or of a failed Job.
    last_words: Mapping[str, LastWords] = field(default_factory=dict)
    # Of each CronJob whose last Job has failed, that Job. And each other failed one.
    failed_jobs: tuple[Job, ...] = ()
    hooks: tuple[Job, ...] = ()
    autoscalers: tuple[Autoscaler, ...] = ()
    routes: Routes = field(default_factory=Routes)
    inventory: Inventory = field(default_factory=Inventory)
    identities: Identities = field(default_factory=Identities)
    # By the object: the latest warning that nothing has made good since. None is about a pod or a workload.
    warnings: Mapping[str, Event] = field(default_factory=dict)

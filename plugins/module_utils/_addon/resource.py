"""One add-on, for the driver."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

from .._aws.addon_versions import Offer
from .._aws.errors import AwsDenied, AwsNotFound
from .._aws.results import as_result
from .._aws.session import Aws
from .._aws.writes import eks_status, follow_update, problems, write_eks
from .._core.errors import NodereadyError, ServiceError
from .._core.findings import NODE_GRACE
from .._core.resource import Follow, Resource, Status
from .._core.secrets import remember_within
from .._core.steps import Effect, Plan, Step
from .._core.text import sentence
from .._core.values import Json
from .._core.wait import Deadline, Pending
from .dependents import owner_of
from .offers import require_offer
from .plan import Change, LiveAddon, change_of, needs_offer, plan_addon
from .spec import AddonSpec
from .watch import AddonWatch, PodHealth

# For pods that cannot be seen. EKS has gone on saying DEGRADED for 15 minutes after they were well.
DEGRADED_GRACE_SECONDS = 1200.0
# Looking sooner would only find that EKS has yet to apply the change.
_FIRST_LOOK_SECONDS = 0.7


class Addon(Resource[LiveAddon]):
    """Installs, updates or deletes one add-on.

    `cluster` is the cluster's name, or None if it does not exist yet. `kubernetes` is the version that it will have.
    `watch` looks at its pods during a wait.
    """

    def __init__(
        self,
        aws: Aws,
        cluster: str | None,
        kubernetes: str | None,
        wanted: AddonSpec,
        *,
        upgrading: bool,
        watch: AddonWatch | None = None,
    ) -> None:
        self.wanted, self.present, self.subject = wanted, wanted.present, f"add-on {wanted.name}"
        self._aws, self._cluster, self._kubernetes = aws, cluster, kubernetes
        self._key = {"clusterName": cluster, "addonName": wanted.name}
        # A pinned version may be what is installed, and still not suit the next Kubernetes.
        self._doubts_pin = upgrading and wanted.present and wanted.pinned
        self._offer: Offer | None = None
        self._grace: Deadline | None = None
        self._created = False
        self._watch = watch
        self._first_look: Deadline | None = None
        self._leftovers: tuple[str, ...] = ()

    def change(self, live: LiveAddon | None) -> Change:
        """Return what the task does to it, in the form that the checks take."""
        return replace(change_of(self.wanted, live, self._offer), leftovers=self._leftovers)

    def read(self) -> LiveAddon | None:
        reply = self._aws.find("eks", "DescribeAddon", "addon", **self._key) if self._cluster else None
        live = LiveAddon(reply, self._pod_identity(reply)) if reply else None
        remember_within((reply or {}).get("configurationValues"))
        if live and self._has_stalled(live):
            live = replace(live, reply={**live.reply, "status": "CREATE_FAILED"})
        self._leftovers = () if live or self._created else self._leftover_associations()
        if self._offer is None and (self._doubts_pin or needs_offer(self.wanted, live)):
            try:
                self._offer = require_offer(self._aws, self.wanted.name, self._kubernetes)
            except ServiceError as error:
                if self._cluster:
                    raise
                self._aws.context.warn(f"The check of {self.subject} was skipped. {error}")
        return live

    def _has_stalled(self, live: LiveAddon) -> bool:
        """Return whether its install crashes for want of the identity that it is now given.

        EKS takes no update until it has given up, which can take over 20 minutes.
        """
        if not (self._watch and self.present) or self._created or live.reply["status"] != "CREATING":
            return False
        changing = change_of(self.wanted, live, self._offer).settings.keys()
        return bool(changing & {"pod_identity", "service_account_role_arn"}) and self._watch.look(live.reply).crashing

    def plan(self, live: LiveAddon | None) -> Plan:
        return plan_addon(self.change(live), live)

    def status(self, live: LiveAddon) -> Status:
        return eks_status(live.reply["status"])

    def send(self, step: Step, live: LiveAddon | None) -> Follow | None:
        aws = self._aws
        if step.effect is Effect.REMOVE:
            with suppress(AwsDenied):  # CreateAddon then names the association that is in its way.
                write_eks(aws, step.operation, clusterName=self._cluster, **step.request)
            return None
        if live and step.effect is Effect.DELETE and self.present:
            aws.context.warn(
                f"The {self.subject} had failed to install, so it is installed anew. {_issues(live.reply)}"
            )
        key = {} if step.effect is Effect.EDIT else self._key
        # What a failed install left in place may count as a conflict.
        retaken = step.effect is Effect.CREATE and self.wanted.resolve_conflicts in (None, "PRESERVE")
        overwrite = (
            {"resolveConflicts": "OVERWRITE"} if retaken and self._watch and self._watch.finds_own_remains() else {}
        )
        update = write_eks(aws, step.operation, **key, **step.request, **overwrite).get("update")
        self._created |= step.effect is Effect.CREATE
        if not update:
            return None
        named = {"name": str(self._cluster), "addonName": self.wanted.name, "updateId": update["id"]}
        return partial(
            follow_update, aws, self.subject, step.summary, named, partial(self._follow, live.reply if live else {})
        )

    def _follow(self, reply: Json) -> str:
        """Return what an update is waiting for. Raise if that will never come, unless it is allowed."""
        pods = self._look(reply)
        if pods.report.permanently_failed and not self.wanted.allow_degraded:
            raise self._failure(f"The update of {self.subject} cannot finish.", reply, pods)
        return f", {pods.text}" if pods.text and not pods.well else ""

    def progress(self, live: LiveAddon, *, final: bool) -> Pending | None:
        status = live.reply["status"]
        if not self.present or status not in ("CREATING", "UPDATING"):
            return super().progress(live, final=final)
        pods = self._look(live.reply, mend=final)  # Before that, the identity may not be there yet.
        if final and pods.report.permanently_failed:
            self._give_up(f"The {self.subject} is {status} and will not become healthy.", live.reply, pods)
            return None
        if final and status == "CREATING" and (pods.long_well or (pods.seen and not pods.well and pods.report.ready)):
            self._aws.context.warn(
                f"The {self.subject} is still CREATING in EKS, and is not waited for: {sentence(pods.text)}"
            )
            return None
        return self._pending(status, pods)

    def _look(self, reply: Json, *, at_once: bool = False, mend: bool = True) -> PodHealth:
        self._first_look = self._first_look or self._aws.context.deadline.within(_FIRST_LOOK_SECONDS)
        return (
            self._watch.look(reply, mend=mend)
            if self._watch and (at_once or self._first_look.expired)
            else PodHealth("")
        )

    def _pending(self, status: str, pods: PodHealth) -> Pending:
        line = ", ".join(filter(None, [f"{self.subject}: {status}", pods.text]))
        findings = {"findings": pods.report.findings_result()} if pods.report.findings else {}
        return Pending(line, findings, pods.report.explain())

    def _give_up(self, lead: str, reply: Json, pods: PodHealth) -> None:
        """Raise with what is known of the pods, or only warn under allow_degraded."""
        failure = self._failure(lead, reply, pods)
        if not self.wanted.allow_degraded:
            raise failure
        self._aws.context.warn(" ".join(str(failure).split()))

    def _failure(self, lead: str, reply: Json, pods: PodHealth) -> NodereadyError:
        if not pods.report.errors:
            unseen = f" {sentence(pods.text[0].upper() + pods.text[1:])}" if pods.text and not pods.seen else ""
            return NodereadyError(lead + unseen + _remedy(reply), **as_result(reply))
        return NodereadyError(
            f"{lead}\n{pods.report.explain()}", findings=pods.report.findings_result(), **as_result(reply)
        )

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        # Waiting will not free a Pod Identity association.
        return 0.0 if "association already exists" in str(error).lower() else super().retry_seconds(step, error)

    def health(self, live: LiveAddon, *, touched: bool) -> Pending | None:
        """Raise if the add-on has failed. One that the task has not touched only warns, as its status may be stale."""
        context, status = self._aws.context, live.reply["status"]
        if not self.present and status == "DELETE_FAILED":
            raise NodereadyError(f"The {self.subject} could not be deleted. {_issues(live.reply)}")
        if not self.present or status == "ACTIVE":
            return None
        message = f"The {self.subject} is {status}. {_issues(live.reply)}"
        if not touched:
            context.warn(message)
            return None
        about_pods = status == "DEGRADED" or "InsufficientNumberOfReplicas" in message
        pods = self._look(live.reply, at_once=True, mend=status == "DEGRADED") if about_pods else PodHealth("")
        if status != "DEGRADED":
            raise self._failure(message, live.reply, pods)
        return self._degraded(message, live.reply, pods)

    def _degraded(self, message: str, reply: Json, pods: PodHealth) -> Pending | None:
        """Judge a DEGRADED add-on by its pods. Where they do not explain it, the status gets time to clear."""
        codes = {issue.get("code") for issue in reply.get("health", {}).get("issues") or ()}
        context, pods_decide = self._aws.context, pods.seen and codes <= {"InsufficientNumberOfReplicas"}
        if pods_decide and pods.report.ready:
            context.warn(
                f"The {self.subject} is DEGRADED in EKS, which can lag, and is not waited for: {sentence(pods.text)}"
            )
            return None
        self._grace = self._grace or context.deadline.within(NODE_GRACE if pods.well else DEGRADED_GRACE_SECONDS)
        if self.wanted.allow_degraded or pods.report.permanently_failed or (self._grace.expired and not pods_decide):
            self._give_up(message, reply, pods)
            return None
        return self._pending("DEGRADED" if pods_decide else f"DEGRADED, {_issues(reply).rstrip('.')}", pods)

    def result(self, live: LiveAddon | None, plan: Plan) -> Json:
        return {"addon_name": self.wanted.name, **as_result(live.reply if live else {})}

    def summary(self, live: LiveAddon | None, plan: Plan) -> str:
        return self.change(live).summary()

    def _association(self, arn: str) -> Json | None:
        key = {"clusterName": self._cluster, "associationId": arn.rpartition("/")[2]}
        return self._aws.find("eks", "DescribePodIdentityAssociation", "association", **key)

    def _leftover_associations(self) -> tuple[str, ...]:
        """Return the ids of the associations that an earlier add-on of this name left, with the wanted roles."""
        roles = self.wanted.pod_identity
        if not (self._cluster and self.present and roles):
            return ()
        with suppress(AwsDenied, AwsNotFound):
            listed = self._aws.items("eks", "ListPodIdentityAssociations", "associations", clusterName=self._cluster)
            found = [self._association(each["associationArn"]) for each in listed if owner_of(each) == self.wanted.name]
            return tuple(
                each["associationId"] for each in found if each and roles.get(each["serviceAccount"]) == each["roleArn"]
            )
        return ()

    def _pod_identity(self, reply: Json) -> dict[str, str] | None:
        if self.wanted.pod_identity is None or self._created:
            return self.wanted.pod_identity
        found = filter(None, map(self._association, reply.get("podIdentityAssociations") or ()))
        return {association["serviceAccount"]: association["roleArn"] for association in found}


def _issues(addon: Json) -> str:
    return problems(addon.get("health", {}).get("issues"))


def _remedy(addon: Json) -> str:
    codes = {issue.get("code") for issue in addon.get("health", {}).get("issues") or []}
    return (
        " To take over what is installed, set resolve_conflicts to OVERWRITE."
        if "ConfigurationConflict" in codes
        else ""
    )

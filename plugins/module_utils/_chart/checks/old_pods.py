"""The pods that are not Ready now, that the upgrade does not replace, and that helm would wait for. Pure."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._core.findings import CONVERGING, ERROR, PERMANENT, SHORT_GRACE, WARNING, Finding
from ..._core.text import counted, join_names, sentence
from ..._core.values import JsonView
from ..._health.pod_faults import CAUSES, RESTART_GRACE, PodCause, container_fault
from ..._health.system import nodes_expected, provisioner
from ..._kube.records import Pod
from ..._scheduling.fit import judge
from ..._scheduling.pods import PodRequest
from ..chart import Stage
from ..context import ChartContext
from ..manifests import list_at, mapping_at
from ..pod_templates import REVISION_LABELS
from ..references import containers_of
from .references import References, reference_findings
from .rollout import Rollout, remaining_pods

CODES = {
    "old_pod_stuck": """
        A pod of the release is not Ready, the upgrade will not replace it, and helm would wait for it. Either its
        template does not change, or it belongs to a StatefulSet with the default `podManagementPolicy`, which updates
        nothing while one of its pods is not Ready. Deleted alone, such a pod comes back from the old template. So the
        remedy first deletes the StatefulSet with `--cascade=orphan`, which keeps the other pods and all claims. It is
        a warning where the upgrade may cure the pod: by changing its configuration, by a hook, or by fixing another
        workload.
    """,
}

# Helm's default --timeout. A pod that has been starting for longer is not taken to be still on its way.
_STARTING_SECONDS = 300.0
_CRASHES = 3


@dataclass(frozen=True)
class _Fate:
    """Why a pod stays as it is, for how long that is waited for, and what may yet cure it."""

    # Completes "Pod NAME ...".
    state: str
    grace: float = PERMANENT
    hope: str = ""
    causes: tuple[Finding, ...] = ()


class OldPods:
    """Judges the release's present pods against what the upgrade does to their workloads."""

    def __init__(self, context: ChartContext, rollouts: Sequence[Rollout], references: References) -> None:
        self._context, self._rollouts, self._references = context, rollouts, references

    def findings(self) -> Iterator[Finding]:
        """Yield a finding for each workload whose old pods would hang the upgrade, or whose image cannot be pulled."""
        for rollout in self._rollouts:
            if rollout.obj.is_hook or rollout.changed is None:
                continue
            if unpullable := self._same_bad_image(rollout):
                yield unpullable
                continue
            fates = [(raw, fate) for raw in self._awaited(rollout) if (fate := self._fate(rollout, raw))]
            if fates:
                yield from self._findings(rollout, sorted(fates, key=lambda pair: (bool(pair[1].hope), pair[1].grace)))

    def _unready(self, rollout: Rollout) -> list[JsonView]:
        return [raw for raw in self._context.old_pods.get(rollout.obj.ref, ()) if "status" in raw]

    def _same_bad_image(self, rollout: Rollout) -> Finding | None:
        """Return an error if the new pods keep an image, and the credentials, with which an old one cannot pull."""
        spec = (rollout.pod or rollout.template.pod)["spec"]
        images = [each.get("image") for each in containers_of(spec)]
        if not rollout.changed or self._references.changed(rollout.obj, spec, ["pull"]):
            return None
        for raw in self._unready(rollout):
            alike = all(raw["spec"].get(key) == spec.get(key) for key in ("imagePullSecrets", "nodeSelector"))
            for image, why in _failed_pulls(raw) if alike else ():
                if image in images:
                    message = f"It keeps the image {image}, which pod {raw['metadata']['name']} cannot pull: {why}"
                    remedy = (
                        "Correct the image or its pull secret. If that is done, delete the pod to end its back-off."
                    )
                    return Finding("pod_cannot_start", ERROR, rollout.obj.ref, message, remedy, SHORT_GRACE)
        return None

    def _awaited(self, rollout: Rollout) -> list[JsonView]:
        """Return the unready pods that must turn Ready as they are, for the rollout to end."""
        obj, unready = rollout.obj, self._unready(rollout)
        if obj.kind == "StatefulSet":
            return self._awaited_in_order(rollout, unready) if not rollout.on_delete else []
        if obj.kind == "Job" or (rollout.replaces and rollout.changed) or mapping_at(obj.content, "spec").get("paused"):
            return []
        # The pods of earlier revisions are on their way out.
        label, pods = REVISION_LABELS.get(obj.kind, ""), self._context.old_pods.get(obj.ref, ())
        newest = max(pods, key=lambda raw: raw["metadata"].get("creationTimestamp", ""), default={})
        current = mapping_at(newest, "metadata", "labels").get(label)
        return [raw for raw in unready if mapping_at(raw, "metadata", "labels").get(label) == current]

    def _awaited_in_order(self, rollout: Rollout, unready: Sequence[JsonView]) -> list[JsonView]:
        """Follow the StatefulSet controller. With the policy Parallel, it replaces a stale pod whether Ready or not."""
        spec = mapping_at(rollout.obj.content, "spec")
        start = mapping_at(spec, "ordinals").get("start")
        end = (start if isinstance(start, int) else 0) + rollout.template.replicas
        staying = [raw for raw in unready if _ordinal(raw) < end]
        if spec.get("podManagementPolicy") == "Parallel":
            return [raw for raw in staying if not self._is_stale(rollout, raw) or _ordinal(raw) < rollout.partition]
        # A scale-down deletes an unready pod only if it is the lowest such.
        return list(unready) if len(unready) - len(staying) > 1 else staying

    def _is_stale(self, rollout: Rollout, raw: JsonView) -> bool:
        """Return whether a StatefulSet's pod was made from another template than the one that the upgrade leaves."""
        revision = mapping_at(self._context.existing.get(rollout.obj, {}), "status").get("updateRevision")
        own = mapping_at(raw, "metadata", "labels").get(REVISION_LABELS["StatefulSet"])
        return rollout.obj.kind == "StatefulSet" and (bool(rollout.changed) or own != revision)

    def _fate(self, rollout: Rollout, raw: JsonView) -> _Fate | None:
        """Return why the pod stays unready, or None if the upgrade cures it or another check speaks for it."""
        pod, snapshot, stale = Pod.parse(raw), self._context.snapshot, self._is_stale(rollout, raw)
        node = snapshot.nodes_by_name.get(pod.node_name)
        if node and not node.ready:
            return _Fate(f"is on the node {node.name}, which is not Ready.", self._while_starting(pod))
        if pod.deleting:
            return None
        if not pod.node_name:
            return self._unscheduled(rollout, raw, pod) if stale else None
        if lacks := [
            each for each in self._references.lacks(rollout.obj, raw["spec"]) if each.reference.route != "pull"
        ]:
            state = f"waits for {join_names(each.reference.ref for each in lacks)}."
            hope = lacks[0].hope if all(each.hope for each in lacks) else ""
            needed = {each.reference for each in self._references.lacks(rollout.obj, rollout.template.pod["spec"])}
            return _Fate(state, hope=hope, causes=tuple(reference_findings(x for x in lacks if x.reference in needed)))
        if self._references.lacks_now(rollout.obj, raw["spec"]):
            return None
        return self._failing(rollout, raw, pod, stale)

    def _unscheduled(self, rollout: Rollout, raw: JsonView, pod: Pod) -> _Fate | None:
        context, state = self._context, f"is Pending: {sentence(pod.waiting_message or 'it has no node')}"
        request = PodRequest.parse(rollout.obj.ref, raw)
        staying = remaining_pods(context, self._rollouts, rollout.obj.ref)
        if not judge(context.snapshot.nodes, staying, [request]).shortfalls:
            return _Fate(state, hope="It may get a node once the upgrade has made room, or its volume is there.")
        coming = nodes_expected(context.snapshot) or provisioner(context.snapshot, pod.namespace, pod.labels)
        return _Fate(state, self._while_starting(pod) if coming else PERMANENT)

    def _failing(self, rollout: Rollout, raw: JsonView, pod: Pod, stale: bool) -> _Fate:
        if (fault := container_fault(pod, self._context.snapshot.now)) is None:
            detail = f": {sentence(pod.waiting_message)}" if pod.waiting_message else "."
            state = f"is in {pod.waiting_reason}{detail}" if pod.waiting_reason else "runs, but is not Ready."
            return _Fate(state, self._while_starting(pod), self._cure(rollout, raw))
        state = f"is in {fault.state}"
        if fault.cause is PodCause.IMAGE_PULL:
            secrets = self._references.changed(rollout.obj, raw["spec"], ["pull"])
            hope = f"The upgrade changes {join_names(secrets)}, which may let it pull." if secrets else ""
            return _Fate(state, PERMANENT if stale else SHORT_GRACE, hope)
        if fault.cause is PodCause.CRASH_LOOP:
            return _Fate(
                state, PERMANENT if pod.container.restarts >= _CRASHES else RESTART_GRACE, self._cure(rollout, raw)
            )
        return _Fate(state, RESTART_GRACE)

    def _while_starting(self, pod: Pod) -> float:
        return CONVERGING if self._context.snapshot.now - pod.since < _STARTING_SECONDS else PERMANENT

    def _cure(self, rollout: Rollout, raw: JsonView) -> str:
        """Return how the upgrade may cure a pod that it does not replace, or ''."""
        if changed := self._references.changed(rollout.obj, raw["spec"], ["env", "volume"]):
            return f"The upgrade changes {join_names(changed)}, which may cure it."
        for other in self._rollouts:
            is_new = other.obj not in self._context.existing and other.obj.stage is Stage.MAIN
            mended = other.changed and self._unready(other)
            if other is not rollout and (is_new or mended or other.obj.stage is Stage.BEFORE):
                return f"It may only be waiting for the chart's {other.obj.ref}."
        return ""

    def _findings(self, rollout: Rollout, fates: Sequence[tuple[JsonView, _Fate]]) -> Iterator[Finding]:
        obj, (raw, fate) = rollout.obj, fates[0]
        names, kubectl = sorted(each["metadata"]["name"] for each, _fate in fates), ["kubectl", "-n", obj.namespace]
        delete = shlex.join([*kubectl, "delete", "pod", *names[:20]])
        message = f"Pod {raw['metadata']['name']} {fate.state}"
        message += f" {counted(len(names) - 1, 'more pod')} of it will not be Ready either." if names[1:] else ""
        if self._is_stale(rollout, raw):
            message += " A StatefulSet updates nothing while one of its pods is not Ready, so helm would wait for it."
            orphan = shlex.join([*kubectl, "delete", "statefulset", obj.name, "--cascade=orphan"])
            steps = ""
            if obj in self._context.existing:
                steps = f"`{orphan}`, so that it is not made anew from the old template, and then "
            remedy = f"Delete that pod: run {steps}`{delete}`. Other pods and all claims stay, and helm makes the rest."
        else:
            message += " The upgrade does not replace it, and helm would wait for it."
            remedy = f"Fix that in the chart's values. If the cause is gone, end the pod's back-off: `{delete}`"
        if fate.hope and fate.causes:
            yield from fate.causes
        elif fate.hope:
            yield Finding("old_pod_stuck", WARNING, obj.ref, f"{message} {fate.hope}", remedy, undecided=True)
        else:
            yield Finding("old_pod_stuck", ERROR, obj.ref, message, remedy, fate.grace, fate.causes)


def _failed_pulls(raw: JsonView) -> Iterator[tuple[str, str]]:
    """Yield each image of the pod that the kubelet has failed to pull, with its message."""
    images = {each["name"]: each["image"] for each in containers_of(raw["spec"])}
    for group in ("initContainerStatuses", "containerStatuses"):
        for status in list_at(raw["status"], group, dict):
            waiting = mapping_at(status, "state", "waiting")
            if CAUSES.get(waiting.get("reason", "")) is PodCause.IMAGE_PULL:
                yield images[status["name"]], sentence(waiting.get("message") or waiting["reason"])


def _ordinal(raw: JsonView) -> int:
    number = raw["metadata"]["name"].rpartition("-")[2]
    return int(number) if number.isdecimal() else 0

"""Deletions that do not end, and whose finalizer holds each. Pure."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from ..._chart.checks.load_balancers import CONTROLLER
from ..._core.findings import WARNING, Finding
from ..._core.text import duration, sentence
from ..._health.snapshot import Snapshot
from ..._health.system import app_name
from ..._kube import kinds
from ..._kube.records import Workload
from ..inventory import Deletion, Inventory
from ..patience import STARTING_SECONDS, error, too_young

CODES = {
    "deletion_stuck": """
        An object has been waiting to go for five minutes. The message names the finalizer that holds it, and whether
        that controller still runs. A namespace follows from what it still holds. A node that a running controller is
        draining gets an hour, and then a warning.
    """,
}

# By a part of a finalizer: what its controller's workload has in its name, where that is not the finalizer's domain.
_CONTROLLERS = {
    **dict.fromkeys(("elbv2.k8s.aws", "ingress.k8s.aws", "service.k8s.aws"), CONTROLLER),
    "ebs-csi-aws-com": "ebs-csi-controller",
    "ebs.csi.aws.com": "ebs-csi-controller",
    "argocd": "application-controller",
    "fluxcd": "source-controller",
    "coreos.com": "operator",
    "elastic.co": "elastic-operator",
    "cnpg.io": "cloudnative-pg",
}
# What Kubernetes' own finalizers wait for. Taking one off by hand loses data, or leaves something behind.
_OWN = {
    "kubernetes.io/pvc-protection": (
        "a pod still uses it. It goes when that pod ends, with its data unless the volume is retained",
        "To keep the data, set the volume's persistentVolumeReclaimPolicy to Retain now. Then stop the pod.",
    ),
    "kubernetes.io/pv-protection": ("it is still bound to a claim", "Delete the claim, if its data may go."),
    "foregroundDeletion": ("what it owns has not gone", "See to the objects that it owns."),
    "customresourcecleanup.apiextensions.k8s.io": ("objects of its kind remain", "See to those objects."),
    "service.kubernetes.io/load-balancer-cleanup": (
        "EKS has not deleted its load balancer",
        "See its events, and whether the load balancer has deletion protection.",
    ),
}
_COMMON_WORDS = ("aws", "com", "controller", "dev", "finalizer", "finalizers", "io", "k8s", "manager", "org", "sh")
_DRAIN_SECONDS = 3600


class Deletions:
    """`known` holds what is wrong with a workload or an APIService, by the object."""

    def __init__(self, snapshot: Snapshot, inventory: Inventory, known: Mapping[str, Finding]) -> None:
        self._snapshot, self._deletions, self._known = snapshot, inventory.deletions, known
        self._controllers = cache(self._find_controllers)
        self._pod_nodes = {(pod.namespace, pod.name): pod.node_name for pod in snapshot.pods}

    def findings(self) -> Iterator[Finding]:
        """Report each deletion that is stuck, or may be."""
        inside: dict[str, list[Finding]] = defaultdict(list)
        containers = (kinds.NAMESPACES, kinds.DEFINITIONS)
        for each in sorted(self._deletions, key=lambda each: each.kind in containers):
            age = self._snapshot.now - each.since
            is_brief = each.kind.kind in ("Node", "NodeClaim", "Pod") or not (
                each.finalizers or each.kind in containers
            )
            if (finding := self._stuck(each, age)) is None or (age <= STARTING_SECONDS and is_brief):
                continue
            if age <= STARTING_SECONDS:
                yield too_young(finding)
            elif each.kind in containers:
                yield finding.because(inside.get(each.name) or self._dead_apis(each))
            else:
                inside[each.namespace].append(finding)
                inside[f"{each.kind.plural}.{each.kind.group}"].append(finding)
                yield finding

    def _dead_apis(self, deletion: Deletion) -> list[Finding]:
        apis = self._snapshot.api_services if "NamespaceDeletionDiscoveryFailure" in deletion.obstacles else ()
        return [found for each in apis if (found := self._known.get(f"APIService/{each.name}"))]

    def _stuck(self, deletion: Deletion, age: float) -> Finding | None:
        def finding(why: str, remedy: str) -> Finding:
            return error("deletion_stuck", deletion.ref, f"It has been terminating for {duration(age)}: {why}", remedy)

        if deletion.obstacles or (deletion.kind == kinds.NAMESPACES and not deletion.finalizers):
            why = " ".join(map(sentence, deletion.obstacles.values())) or "it does not say why."
            return finding(why, "Remove what it waits for. Taking its own finalizer off leaves that behind.")
        host = self._pod_nodes.get((deletion.namespace, deletion.name), "") if deletion.kind == kinds.PODS else ""
        node = self._snapshot.nodes_by_name.get(host)
        if node and not node.ready:  # What ails its node is reported.
            return None
        if not deletion.finalizers:
            remedy = "See its events, or replace that node."
            return finding(f"the kubelet of {host} has not ended it.", remedy) if node else None
        name, manager = next((each for each in deletion.finalizers if each[0] not in _OWN), deletion.finalizers[0])
        if name in _OWN:
            return finding(f"{_OWN[name][0]}.", _OWN[name][1])
        held = f"the finalizer {name} holds it{f', which {manager} set' if manager else ''}."
        controllers = self._controllers(name, manager)
        if running := next((each for each in controllers if each.ready), None):
            logs = f"See why: kubectl -n {running.namespace} logs {running.kind.lower()}/{running.name}"
            found = finding(f"{held} Its controller, by its name {running.ref}, runs.", logs)
            if deletion.kind.kind in ("Node", "NodeClaim"):
                return replace(found, severity=WARNING) if age > _DRAIN_SECONDS else None
            return found
        if cause := next(filter(None, (self._known.get(each.ref) for each in controllers)), None):
            return finding(f"{held} Its controller is down.", cause.remedy).because([cause])
        is_managed = "eks.amazonaws.com" in self._snapshot.node_pools and deletion.kind.kind in ("Node", "NodeClaim")
        if is_managed and age <= _DRAIN_SECONDS:
            return None
        gone = f"{controllers[0].ref} has no Ready pod" if controllers else "no workload of such a name runs"
        remedy = (
            "Bring that controller back, so that it can clean up. If it is gone for good, this lets the object go, and "
            f"leaves behind whatever it stood for, in AWS too: `{_release_command(deletion, name)}`"
        )
        return finding(f"{held} Its controller seems to be gone: {gone}.", remedy)

    def _find_controllers(self, finalizer: str, manager: str) -> list[Workload]:
        """Return the workloads that are named after the domain of a finalizer, or after who set it."""
        known = [name for part, name in _CONTROLLERS.items() if part in finalizer]
        labels = [each for each in finalizer.partition("/")[0].split(".") if each not in _COMMON_WORDS]
        words = known or [each for each in (*labels[-1:], manager) if each not in ("", *_COMMON_WORDS)]
        names = re.compile("|".join(rf"\b{re.escape(word)}\b" for word in words))
        workloads = self._snapshot.workloads if words else ()
        return [each for each in workloads if each.kind != "Job" and names.search(f"{each.name} {app_name(each)}")]


def _release_command(deletion: Deletion, finalizer: str) -> str:
    """Return the command that takes this one finalizer off, and fails if the list has changed."""
    kind, index = deletion.kind, [name for name, _manager in deletion.finalizers].index(finalizer)
    path = f"/metadata/finalizers/{index}"
    patch = f"[{{op: test, path: {path}, value: {finalizer}}}, {{op: remove, path: {path}}}]"
    place = ["-n", deletion.namespace] if deletion.namespace else []
    resource = f"{kind.plural}.{kind.group}".rstrip(".")
    return shlex.join(["kubectl", *place, "patch", resource, deletion.name, "--type=json", "-p", patch])

"""Remedies for an object that is in the chart's way. Each gives first the way that loses nothing. Pure."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping

from ..._core.values import JsonView
from ..._health.options import GateOptions
from ..chart import CRD, ChartObject

_PODS = "stops its pods"
_ADDRESS = "gives up its address and any load balancer"
# By built-in kind: what deleting an object does.
_LOSSES = {
    CRD: "deletes every object of that kind, in all namespaces",
    "Namespace": "deletes everything in it, claims and their data included",
    "PersistentVolumeClaim": "deletes its volume and the data, unless the volume's reclaim policy is Retain",
    "PersistentVolume": "can delete the disk and its data, unless its reclaim policy is Retain",
    "StatefulSet": "stops its pods, and deletes their claims if its persistentVolumeClaimRetentionPolicy says so",
    "Secret": "loses its values, which may be the only copy of a password or key",
    "ConfigMap": "loses its values",
    "ServiceAccount": "ends the tokens of the pods that run as it",
    "Service": _ADDRESS,
    "Ingress": _ADDRESS,
    "Pod": "stops it, and loses its logs and local files",
    "Job": "deletes its pods and their logs",
    "CronJob": "deletes its jobs and their logs",
    "Deployment": _PODS,
    "DaemonSet": _PODS,
    "ReplicaSet": _PODS,
    "ReplicationController": _PODS,
}


def for_ownership(obj: ChartObject, options: GateOptions, owner: str) -> str:
    """Say how to avoid or adopt an object that is not this release's. `owner` is its present release, or ''."""
    release = options.release_name or "RELEASE"
    adopt = (
        f"`{kubectl('label', obj)} --overwrite app.kubernetes.io/managed-by=Helm` and "
        f"`{kubectl('annotate', obj)} --overwrite meta.helm.sh/release-name={release} "
        f"meta.helm.sh/release-namespace={options.namespace}`"
    )
    aside = "Leave it out of the chart" + ("" if obj.kind == CRD else ", or give the chart's one another name")
    uninstalled = f"this release or {owner}" if owner else "the release"
    how = (
        "set take_ownership to true. Helm then sets the release's values on it"
        if options.own_install
        else f"run {adopt}, or run helm with --take-ownership and ignore this code. "
        "Helm then sets the chart's values on it; where they differ, Helm 4 needs --force-conflicts"
    )
    return (
        f"{aside}. Or let this release adopt it: {how}. "
        f"Deleting it {_loss(obj)}. Uninstalling {uninstalled} can do the same, "
        "unless the chart gives it helm.sh/resource-policy: keep."
    )


def for_immutable_field(obj: ChartObject) -> str:
    """Say how to get past a change to a field that cannot be updated, and what deleting the object loses."""
    if obj.kind == "StatefulSet" and obj.manifest.built_in:
        return (
            f"Keep that field as it is. Or run `{kubectl('delete', obj)} --cascade=orphan`, which keeps its pods and "
            "claims as they are, so that helm makes it anew. A changed claim template applies only to new claims. "
            f"Deleting it without that flag {_loss(obj)}."
        )
    return f"Keep that field as it is. Otherwise it must be deleted for helm to make it anew, which {_loss(obj)}."


def for_helm4_refusal(obj: ChartObject, options: GateOptions, refusal: str) -> str:
    """Say how to get past what only a server-side apply refuses."""
    if "strategy.rollingUpdate" in refusal:
        return f"Make that change first: `{switch_to_recreate(obj)}`"
    if " cannot patch " in refusal:
        return "Grant the caller patch on that kind."
    if obj.manifest.from_crds and not options.own_install:
        return "Run helm with --skip-crds and render without --include-crds, to leave the definition as it is."
    if "conflict" in refusal:
        force = "set force_conflicts to true" if options.own_install else "run helm with --force-conflicts"
        then = "" if options.own_install else ", and ignore this code"
        return (
            f"Give that field its live value in the chart, or leave it out. Or {force}, which overwrites what "
            f"someone else set{then}."
        )
    other = ' Or set server_side to "false", to send it as Helm 3 does.' if options.own_install else ""
    return f"Remove or correct that field in the chart or its values.{other}"


def switch_to_recreate(deployment: ChartObject) -> str:
    """Return the command that sets the strategy Recreate. An apply cannot, as it keeps the defaulted rollingUpdate."""
    patch = """'{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'"""
    return f"{kubectl('patch', deployment)} -p {patch}"


def patch_template(workload: ChartObject, spec: JsonView) -> str:
    """Return the command that patches the spec of a workload's pod template."""
    patch = json.dumps({"spec": {"template": {"spec": spec}}}, separators=(",", ":"))
    return f"{kubectl('patch', workload)} -p {shlex.quote(patch)}"


def for_unbound_claims(namespace: str, pods_by_claim: Mapping[str, str]) -> str:
    """Say how to drop a StatefulSet's claims that never got a volume, so that they are made from the new template."""
    delete = ["kubectl", "-n", namespace, "delete"]
    pods = shlex.join([*delete, "pod", *sorted(set(pods_by_claim.values())), "--ignore-not-found"])
    claims = shlex.join([*delete, "pvc", *sorted(pods_by_claim)])
    return f"A claim from an earlier attempt never got a volume, and holds no data. Run `{pods}` and `{claims}`."


def for_leftover_hook(obj: ChartObject) -> str:
    """Say how to get past a hook that is left from an earlier run, and what deleting it loses."""
    return (
        "Give the hook a new name for each run. Or delete it, by hand or with before-hook-creation in its "
        f"helm.sh/hook-delete-policy, which {_loss(obj)}."
    )


def _loss(obj: ChartObject) -> str:
    if not obj.manifest.built_in:
        return "can make its operator delete all that it made for it, data included"
    return _LOSSES.get(obj.kind, "loses what was set on it by hand, and deletes the objects that it owns")


def kubectl(verb: str, obj: ChartObject) -> str:
    """Return the kubectl command that applies a verb to the object, quoted for a shell."""
    resource = ".".join(filter(None, (obj.kind.lower(), obj.manifest.group)))
    return shlex.join(["kubectl", *(["-n", obj.namespace] if obj.namespace else []), verb, resource, obj.name])

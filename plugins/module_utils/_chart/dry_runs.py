"""The dry-runs that stand for an install: each object, and a pod of each workload. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from .._core.values import Json, JsonView
from .._health.options import GateOptions, OwnInstall
from .._health.probes import Answer, Outcome, Probe, rounds_for, stand_ins
from .._kube.webhooks import MUTATING, Match, Request
from .._registry.answers import ImageAnswer
from .chart import CRD, ChartObject, Resource
from .context import ChartContext
from .helm_versions import server_side
from .manifests import Manifest, mapping_at
from .patches import client_side_patch
from .pending_objects import dry_run_pod, labels_of, namespace_labels
from .pod_templates import REVISION_LABELS, PodTemplate, claim_templates
from .references import Source

_ENFORCE = "pod-security.kubernetes.io/enforce"
_PODS, _CLAIMS = Resource("pods", True), Resource("persistentvolumeclaims", True)
# The store answers this only after admission has passed the object.
NAME_TAKEN = re.compile(r'^(object is being deleted: )?\S+ "[^"]+" already exists$')


@dataclass(frozen=True, eq=False)
class DryRun:
    """One request to send, for a chart object or for a pod or claim of a workload."""

    obj: ChartObject
    # As Helm 3 or a controller sends it.
    probe: Probe
    # Set where the probe is a pod of this workload.
    template: PodTemplate | None = None
    # The same pod for a namespace without quotas, to see it admitted when its own quota is full.
    without_quota: Probe | None = None
    # As Helm 4 sends it, where it may. It is the same as `probe` for what Helm 3 does not send at all.
    apply: Probe | None = None
    # 'pods' or 'claims' for what the workload's controller makes, and '' for the object itself.
    made: str = ""
    # For an object that exists: its creation, which shows whether a refusal comes from the live object.
    alone: Probe | None = None

    @property
    def title(self) -> str:
        """Return what it stands for in a message, such as 'pods of Deployment/shop/web'."""
        return f"{self.made} of {self.obj.ref}" if self.made else self.obj.ref


@dataclass(frozen=True)
class Reply(Answer):
    """The API server's answer to a DryRun, with Secret values masked in `detail`."""

    # A refusal that only Helm 4 would meet, and that was set aside to get this answer.
    helm4_refusal: str = ""
    # Whether only one stand-in namespace refused, so that the chart's own may be treated otherwise.
    unconfirmed: bool = False
    # Whether the object is valid by itself, and was refused only together with the live one.
    from_live: bool = False
    # `detail` before masking, which can hit any word that a Secret happens to hold. Never show it.
    unmasked: str = field(default="", repr=False)
    # For a pod: the Secrets and ConfigMaps that admission made it use.
    sources: Mapping[str, Source] = field(default_factory=dict, repr=False)
    # For a pod, with check_images: what the registries say of its images, by their names.
    images: Mapping[str, ImageAnswer] = field(default_factory=dict, repr=False)

    def says(self, pattern: str | re.Pattern[str]) -> bool:
        """Return whether the answer's text, before masking, matches the pattern."""
        return bool(re.search(pattern, self.unmasked or self.detail))


DryRunResults = Sequence[tuple[DryRun, Reply | None]]


@dataclass
class _Planner:
    context: ChartContext
    _repeated: set[str] = field(default_factory=set)

    def of_object(self, obj: ChartObject) -> DryRun:
        """Plan a create, or a patch for an object that exists and is no hook. Plan an apply too, if helm may."""
        context, body = self.context, as_helm_sends(obj, self.context.options)
        own, alone = context.options.own_install or OwnInstall(), None
        if obj in context.existing and not obj.is_hook:
            stored = context.stored_content(obj)
            strategic = obj.manifest.built_in and obj.kind not in (CRD, "APIService")
            patch = client_side_patch({**stored, "metadata": _without_namespace(stored)}, body, strategic=strategic)
            kind = "strategic-merge" if strategic else "merge"
            probe = Probe(
                obj.kind, self._request(obj, body, "UPDATE"), (obj.path,), patch, strict=own.strict, patch=kind
            )
            apply = replace(probe, body=body, strict=True, patch="apply", force=own.force_conflicts)
            alone = Probe(
                obj.kind, self._request(obj, body, "CREATE"), (obj.collection(obj.namespace),), body, strict=own.strict
            )
        else:
            probe = replace(self._creation(obj, body, context.lacks_namespace(obj.namespace)), strict=own.strict)
            paths = tuple(f"{path}/{quote(obj.name, safe=':')}" for path in probe.paths)
            apply = replace(probe, paths=paths, strict=True, patch="apply")
        if is_installed_crd(context, obj):
            return DryRun(obj, apply, apply=apply)
        may_apply = server_side(context) is not False and obj.manifest.metadata.get("name")
        return DryRun(obj, probe, apply=apply if may_apply else None, alone=alone)

    def of_pod(self, template: PodTemplate) -> DryRun:
        """Plan the creation of one pod, with a second probe for another namespace if its own has a quota."""
        context, obj = self.context, template.obj

        def probe(elsewhere: bool) -> Probe:
            pod = dry_run_pod(context, template, elsewhere=elsewhere)
            return self._creation(replace(obj, manifest=Manifest(pod), resource=_PODS), pod, elsewhere)

        absent = context.lacks_namespace(obj.namespace)
        limited = any(quota["metadata"]["namespace"] == obj.namespace for quota in context.quotas)
        planned = DryRun(obj, probe(absent), template, probe(True) if limited else None)
        applied = (
            replace(planned.probe, strict=True) if obj.kind == "Pod" and server_side(context) is not False else None
        )
        return replace(planned, apply=applied, made="pods")

    def of_claims(self, template: PodTemplate) -> Iterator[DryRun]:
        """Plan the creation of a StatefulSet's claims for its last pod, unless they exist."""
        context, obj = self.context, template.obj
        for raw in claim_templates(obj):
            name = f"{raw['metadata']['name']}-{obj.name}-{template.replicas - 1}"
            labels = {**labels_of(raw), **mapping_at(obj.content, "spec", "selector", "matchLabels")}
            metadata = {**raw["metadata"], "name": name, "labels": labels}
            claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": raw.get("spec")}
            if (obj.namespace, name) not in context.storage.claims:
                made = replace(obj, manifest=Manifest(claim), resource=_CLAIMS)
                yield DryRun(obj, self._creation(made, claim, context.lacks_namespace(obj.namespace)), made="claims")

    def _creation(self, obj: ChartObject, body: JsonView, elsewhere: bool) -> Probe:
        request = self._request(obj, body, "CREATE")
        namespaces = self._stand_in_namespaces(request) if elsewhere else [obj.namespace]
        # Once for each resource is enough to catch a webhook that fails only now and then.
        rounds = 1 if request.resource in self._repeated else rounds_for(self.context.snapshot, request)
        self._repeated.add(request.resource)
        paths = tuple(map(obj.collection, namespaces))
        return Probe(obj.kind, request, paths, {**body, "metadata": _without_namespace(body)}, elsewhere, rounds)

    def _request(self, obj: ChartObject, body: JsonView, operation: str) -> Request:
        group, version = obj.manifest.api_version.rpartition("/")[::2]
        labels = namespace_labels(self.context, obj.namespace) if obj.namespace else None
        plural = obj.resource.plural if obj.resource else ""
        return Request(plural, obj.namespace, labels_of(body), labels, operation, group, version)

    def _stand_in_namespaces(self, request: Request) -> list[str]:
        """Return namespaces with the same webhooks, no quota or LimitRange, and for pods the same security level."""
        context = self.context
        limited = {each["metadata"]["namespace"] for each in (*context.quotas, *context.limit_ranges)}
        level = security_level(request.namespace_labels)
        plain = {
            name: namespace
            for name, namespace in (context.snapshot.namespaces or {}).items()
            if name not in limited and (request.resource != "pods" or security_level(namespace.labels) == level)
        }
        return stand_ins(replace(context.snapshot, namespaces=plain), request)


def reclassify(answer: Answer) -> Answer:
    """Count "already exists" as admitted, and a refusal to grant RBAC permissions as the caller's lack of rights."""
    if NAME_TAKEN.search(answer.detail):
        return Answer(Outcome.ADMITTED, seconds=answer.seconds)
    if "is attempting to grant RBAC permissions not currently held" in answer.detail:
        return replace(answer, outcome=Outcome.FORBIDDEN)
    return answer


def security_level(labels: Mapping[str, str] | None) -> tuple[str, str]:
    """Return the Pod Security level and version that a namespace with these labels enforces."""
    level = (labels or {}).get(_ENFORCE, "privileged")
    return level, "latest" if level == "privileged" else (labels or {}).get(f"{_ENFORCE}-version", "latest")


def plan_dry_runs(context: ChartContext, templates: Sequence[PodTemplate]) -> list[DryRun]:
    """Plan a dry-run for one pod of each template, and for each object that helm would send and is served."""
    planner = _Planner(context)
    pods = [planner.of_pod(template) for template in templates]
    covered = {dry_run.obj for dry_run in pods if dry_run.obj.kind == "Pod" and dry_run.obj not in context.existing}
    objects = [
        obj
        for obj in context.chart.objects
        if obj.resource and obj not in covered and (not is_installed_crd(context, obj) or _reapplies_crds(context))
    ]
    claims = [dry_run for template in templates for dry_run in planner.of_claims(template)]
    return [*pods, *claims, *map(planner.of_object, objects)]


def plan_workload_updates(context: ChartContext) -> list[DryRun]:
    """Plan the update of each workload that exists. Its answer shows the template that its pods will really have."""
    workloads = context.chart.all_of(*REVISION_LABELS)
    return [_Planner(context).of_object(obj) for obj in workloads if obj in context.existing and not obj.is_hook]


def _reapplies_crds(context: ChartContext) -> bool:
    """Return whether helm may apply the definitions under crds/ that exist already, as Helm 4's first install does."""
    return not context.chart.upgrade and not context.options.own_install and server_side(context) is not False


def is_installed_crd(context: ChartContext, obj: ChartObject) -> bool:
    """Return whether it is an existing definition that is not known to be a template, and so no part of the release."""
    return (
        obj.kind == CRD and obj in context.existing and not obj.manifest.templated and not context.stored_content(obj)
    )


def may_be_mutated(context: ChartContext, dry_run: DryRun) -> bool:
    """Return whether a mutating webhook may be called for the dry-run's request."""
    mutating = (webhook for webhook in context.snapshot.webhooks if webhook.kind == MUTATING)
    return any(webhook.match(dry_run.probe.request) is not Match.NO for webhook in mutating)


def as_helm_sends(obj: ChartObject, options: GateOptions) -> JsonView:
    """Return the manifest without its namespace and, unless it is a hook, with helm's ownership metadata."""
    raw, metadata = obj.manifest.raw, _without_namespace(obj.manifest.raw)
    helm_metadata = {"labels": {"app.kubernetes.io/managed-by": "Helm"}}
    if release := options.release_name:
        helm_metadata["annotations"] = {
            "meta.helm.sh/release-name": release,
            "meta.helm.sh/release-namespace": options.namespace,
        }
    for key, entries in helm_metadata.items():
        if not obj.is_hook and not obj.manifest.from_crds and isinstance(metadata.get(key) or {}, dict):
            metadata[key] = {**mapping_at(metadata, key), **entries}
    return {**raw, "metadata": metadata}


def _without_namespace(raw: JsonView) -> Json:
    return {key: value for key, value in mapping_at(raw, "metadata").items() if key != "namespace"}

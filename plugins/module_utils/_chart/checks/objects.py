"""Whether the cluster accepts the chart's objects: their kinds, owners and namespaces, and their dry-runs. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..._core.findings import ERROR, PERMANENT, SHORT_GRACE, WARNING, Check, Finding
from ..._core.text import join_names
from ..._health.snapshot import Snapshot
from ..._kube.records import helm_release
from ..chart import ChartObject
from ..context import ChartContext
from ..dry_runs import DryRunResults, is_installed_crd
from ..manifests import Manifest, list_at, mapping_at
from .admission import admission_findings, why_inconclusive
from .clashes import clashes
from .own_admission import own_admission_findings
from .remedies import for_ownership
from .rights import rights_findings

CODES = {
    "prerequisite_missing": """
        A namespace, ServiceAccount, PriorityClass or RuntimeClass does not exist, and the install does not make it in
        time. A pre-install hook can use only what exists, or is an earlier hook: helm orders them by weight, then by
        name. A hook with the delete policy `hook-succeeded` is gone once the hooks of its stage have run.
    """,
    "unknown_kind": """
        The cluster does not serve the kind, as with a removed API or an operator that is not installed, and the install
        does not define it in time. Helm looks up every kind before it applies any. So a definition among the chart's
        templates comes too late, and one under `crds/` is left out of an upgrade. Render with `--include-crds`, or
        install the definition first. It is a warning for a hook, as an operator may have defined the kind by then.
    """,
    "ownership_conflict": """
        The object exists and is not this release's, so helm refuses to go on. Without `release_name`, an object of any
        release in the namespace gives a warning. These ways out keep the object:

        - Leave it out of the chart, or give the chart's one another name.
        - Let the release adopt it, with the label and two annotations that the remedy prints. Or run helm with
          `--take-ownership`, and ignore this code. Where the chart's values differ from the object's, Helm 4 also needs
          `--force-conflicts`.

        **Deleting the object can lose data**, and the remedy says what. A CustomResourceDefinition takes every object
        of its kind with it, a Namespace all that is in it, and a claim its volume. After adoption `helm uninstall`
        deletes the object too, unless the chart gives it `helm.sh/resource-policy: keep`.
    """,
}


def check_objects(
    context: ChartContext, results: DryRunResults, running: Collection[ChartObject], earlier: Sequence[Finding]
) -> Check:
    """Check that helm can apply every object, and say which ones could not be tested.

    `running` holds the workloads that need no new pod, and `earlier` the findings of the cluster's checks.
    """
    findings = [*_unserved(context, earlier), *_ownership(context), *_missing_namespaces(context), *clashes(context)]
    findings += (*rights_findings(context, results), *own_admission_findings(context, results))
    findings += filter(None, [context.record_finding])
    unproven: dict[str, list[str]] = defaultdict(list)
    for obj in context.chart.objects:
        if not obj.resource and context.chart.definition_of(obj):
            unproven["its definition comes with the install, so it cannot be dry-run before"].append(obj.ref)
    for dry_run, reply in results:
        found = list(admission_findings(context, dry_run, reply, earlier))
        if dry_run.template and dry_run.obj in running:
            found = [replace(each, severity=WARNING) for each in found if each.code == "admission_denied"]
        findings += found
        if not any(each.severity == ERROR for each in found) and (reason := why_inconclusive(context, dry_run, reply)):
            unproven[reason].append(dry_run.title)
    gaps = [f"{join_names(refs)}: {reason}." for reason, refs in unproven.items()]
    if unread := [obj.resource.plural for obj in context.unread if obj.resource]:
        gaps.append(f"The caller may not get {join_names(unread, 5)}, so whether they exist is unknown.")
    return Check("manifests", tuple(findings), " ".join(gaps))


def unavailable_api(snapshot: Snapshot, api_version: str) -> str:
    """Return the name of the APIService behind this API version if it is unavailable, or ''."""
    group, version = api_version.rpartition("/")[::2]
    name = f"{version}.{group}"
    return name if any(api.name == name and not api.available for api in snapshot.api_services) else ""


def _unserved(context: ChartContext, earlier: Sequence[Finding]) -> Iterator[Finding]:
    """Report each object whose kind the cluster does not serve, unless the install defines it in time."""
    for obj in context.chart.objects:
        if obj.resource:
            continue
        what, definition = f"{obj.kind} in {obj.manifest.api_version}", context.chart.definition_of(obj)
        if api := unavailable_api(context.snapshot, obj.manifest.api_version):
            causes = tuple(each for each in earlier if each.object == f"APIService/{api}")
            message = f"The API that serves {what} is down."
            yield Finding("api_unavailable", ERROR, obj.ref, message, f"Fix APIService {api}.", SHORT_GRACE, causes)
        elif definition is None or not _defines_version(definition, obj):
            message = f"The cluster does not serve {what}, and the manifests do not define it."
            first = (
                "If another release defines it, install that first. If the chart's crds/ does, set crds to upgrade."
                if context.options.own_install
                else "If the chart has it under crds/, render with `helm template --include-crds`."
            )
            remedy = f"{first} Otherwise install its definition first, or use an apiVersion that this cluster has."
            if obj.is_hook and not obj.manifest.built_in:
                yield Finding("unknown_kind", WARNING, obj.ref, message, remedy, undecided=True)
            else:
                yield Finding("unknown_kind", ERROR, obj.ref, message, remedy, PERMANENT)
        elif definition.templated and not obj.is_hook:
            message = (
                f"{what} is defined by a template of the same chart, and helm looks up kinds before it applies any."
            )
            remedy = "Move the definition to the chart's crds/ folder, or install it first."
            yield Finding("unknown_kind", ERROR, obj.ref, message, remedy, PERMANENT)
        elif definition.from_crds and context.chart.upgrade and not obj.is_hook and not context.options.own_install:
            message = f"{what} is defined under the chart's crds/, which helm leaves out of an upgrade."
            remedy = "Apply the definitions first: helm show crds CHART | kubectl apply --server-side -f -"
            yield Finding("unknown_kind", ERROR, obj.ref, message, remedy, PERMANENT)


def _defines_version(definition: Manifest, obj: ChartObject) -> bool:
    versions = list_at(mapping_at(definition.raw, "spec"), "versions", dict)
    version = obj.manifest.api_version.rpartition("/")[2]
    return not versions or any(each.get("name") == version and each.get("served") for each in versions)


def _ownership(context: ChartContext) -> Iterator[Finding]:
    """Report each existing object that helm would refuse to take over."""
    options = context.options
    for obj, live in () if options.own_install and options.own_install.take_ownership else context.existing.items():
        owner = helm_release(live["metadata"])
        labelled = mapping_at(live, "metadata", "labels").get("app.kubernetes.io/managed-by") == "Helm"
        ours = owner == f"{options.namespace}/{options.release_name}"
        # Helm does not ask who owns what its last revision had.
        if obj.is_hook or obj.manifest.from_crds or context.stored_content(obj) or (ours and labelled):
            continue
        message = f"It exists already, and belongs to {f'release {owner}' if owner else 'no helm release'}."
        if ours:
            message = "It exists already, and lacks the label app.kubernetes.io/managed-by=Helm."
        if is_installed_crd(context, obj):
            message += " That stops helm if it is one of the chart's templates, and not if it is under crds/."
            remedy = "Pass the output of `helm template` with its `# Source:` comments, which tell."
            yield Finding("ownership_conflict", WARNING, obj.ref, message, remedy, undecided=True)
        elif not options.release_name and owner.startswith(f"{options.namespace}/"):
            remedy = "If this is an upgrade of that release, give release_name."
            yield Finding("ownership_conflict", WARNING, obj.ref, message, remedy, undecided=True)
        else:
            remedy = for_ownership(obj, options, "" if ours else owner)
            yield Finding("ownership_conflict", ERROR, obj.ref, message, remedy, PERMANENT)


def _missing_namespaces(context: ChartContext) -> Iterator[Finding]:
    for obj in context.chart.objects:
        name = obj.namespace
        comes = name == context.options.namespace or context.chart.find("Namespace", name, by=obj)
        if context.lacks_namespace(name) and not comes:
            message = f"{obj.ref} goes there, but it does not exist and the install does not make it in time."
            other = (
                "correct the object's namespace"
                if context.options.own_install
                else "render with `helm template --namespace` set to the gate's namespace"
            )
            remedy = f"Create it first, or {other}."
            yield Finding("prerequisite_missing", ERROR, f"Namespace/{name}", message, remedy, PERMANENT)

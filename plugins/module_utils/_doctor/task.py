"""What eks_doctor does: one look, a verdict, and the reports."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .._aws.lookup import ClusterNotFound
from .._core.checks import run_checks
from .._core.context import Context
from .._core.errors import InputError, NodereadyError
from .._core.findings import ERROR, PERMANENT, Check, Finding
from .._core.parallel import start
from .._core.report import Ignore, Key, build_report, is_accepted
from .._core.report_files import parse_reports, with_reports
from .._core.values import Json, JsonView, kubernetes_version
from .._health.checks.nodes import count_nodes
from .._health.observe.observer import ClusterUnobservable, Observer
from .._health.snapshot import ESSENTIAL, NO_AWS, Snapshot
from . import control_plane
from .examination import OPTIONS, Examination, without_kubernetes
from .images import Image, check_images, image_line
from .observe.reader import CensusReader
from .stopped import besides_the_stop, is_cluster_stopped
from .summary import Verdict
from .upgrade.rehearsal import rehearse

_MOST_AFFECTED = 100


def run_doctor(params: Json, context: Context) -> Json:
    """Examine the cluster. The result has its usual keys, and the reports are written, also when that fails."""
    place = params["cluster_name"] or params["context"] or "the kubeconfig's cluster"
    try:
        files = parse_reports(params["reports"])
    except InputError as error:
        raise NodereadyError(str(error), **unchecked_result(params, error)) from error
    return with_reports(files, f"Doctor: {place.strip()}", partial(_examine, params, context))


def _examine(params: Json, context: Context) -> Json:
    try:
        target = kubernetes_version(params["upgrade_to"], "upgrade_to")
        if params["upgrade_only"] and not target:
            raise InputError("upgrade_only needs upgrade_to.")
        result = _Visit(context, Observer.of(params, context, any_rights=True), params["ignore"]).result(
            target, upgrade_only=params["upgrade_only"]
        )
    except NodereadyError as error:
        raise NodereadyError(str(error), **unchecked_result(params, error)) from error
    if any(each["severity"] == ERROR for each in result["findings"]):
        raise NodereadyError(result.pop("msg"), **result)
    return result


def unchecked_result(params: JsonView, error: NodereadyError) -> Json:
    """Return the usual keys for an error that kept the doctor from looking."""
    code = "cluster_missing" if isinstance(error, ClusterNotFound) else "not_checked"
    ref = f"Cluster/{params.get('cluster_name') or 'kubeconfig'}"
    finding = Finding(code, ERROR, ref, str(error), "Do as the message says.", PERMANENT)
    return _keys(Verdict(build_report([Check.of("access", [finding])])), Snapshot(), {})


def _keys(
    verdict: Verdict, snapshot: Snapshot, affected: Mapping[Key, Mapping[str, int]], images: Sequence[Image] = ()
) -> Json:
    findings = [
        {**each, "affects": sorted(affected.get((each["code"], each["object"]), ()))[:_MOST_AFFECTED]}
        for each in verdict.report.findings_result()
    ]
    return {
        "healthy": verdict.is_healthy,
        "stopped": verdict.is_stopped,
        "too_young": list(verdict.young[:_MOST_AFFECTED]),
        "images": list(images),
        "nodes": count_nodes(snapshot),
        "checks": verdict.report.checks_result(),
        "findings": findings,
    }


class _Visit:
    def __init__(self, context: Context, observer: Observer, ignore: Ignore) -> None:
        self._context, self._observer, self._ignore = context, observer, list(ignore or ())
        self._affected: Mapping[Key, Mapping[str, int]] = {}
        self._seen = self._stopped = False
        self._images: list[Image] = []
        self._young: list[Finding] = []

    def result(self, target: str | None, *, upgrade_only: bool) -> Json:
        """Look once, and return the task's result."""
        observer = self._observer
        cluster, aws = observer.cluster, observer.aws
        of_aws = start(
            lambda: (
                run_checks(control_plane.control_plane_checks(aws, cluster))
                if aws and cluster and not upgrade_only
                else [Check(name, skipped=NO_AWS) for name in control_plane.NAMES]
            )
        )
        snapshot, checks = self._look(with_census=not upgrade_only)
        advisory = [] if upgrade_only else of_aws.result()
        if aws and snapshot.aws and not upgrade_only:
            self._images, of_images = check_images(self._context, aws, snapshot.aws.groups, time.time())
            advisory.append(of_images)
        # These only ever warn, so that health does not depend on them.
        checks = checks[:1] if upgrade_only else [*checks, *(replace(x, bears_on_install=False) for x in advisory)]
        if target:
            rehearsed = rehearse(self._context, observer, snapshot if self._seen else None, target)
            checks += [replace(each, bears_on_install=each.skipped != NO_AWS) for each in rehearsed]
        if not self._seen and not upgrade_only:  # What was not seen is never healthy.
            self._ignore = [each for each in self._ignore if each["code"] != checks[0].findings[0].code]
        young = sorted({each.object for each in self._young if not is_accepted(each, self._ignore)})
        verdict = Verdict(build_report(checks, self._ignore), young, self._stopped)
        keys = _keys(verdict, snapshot, self._affected, self._images)
        return {**keys, "msg": self._message(verdict, snapshot, target, upgrade_only)}

    def _look(self, *, with_census: bool) -> tuple[Snapshot, list[Check]]:
        """Return the snapshot, and the checks of which the first is `access`."""
        observer, reader = self._observer, None
        try:
            with suppress(NodereadyError):  # The snapshot meets the same fault, and explains it.
                observer.connect()
                reader = CensusReader(observer.kube) if with_census else None
            snapshot = observer.snapshot(OPTIONS)
            if {"nodes", "pods"} <= snapshot.denied and snapshot.limited_access:
                raise ClusterUnobservable(replace(snapshot.limited_access, code="access_denied", severity=ERROR))
        except ClusterUnobservable as error:
            snapshot = Snapshot(cluster_name=observer.name, aws=observer.aws_state(), denied=ESSENTIAL | {"pods"})
            more = " The doctor also needs doctor-clusterrole.yml." if error.finding.code == "access_denied" else ""
            finding = replace(error.finding, remedy=error.finding.remedy + more)
            return snapshot, [Check.of("access", [finding]), *without_kubernetes(snapshot)]
        self._seen = True
        if reader is None:
            return snapshot, [Check("access")]
        snapshot, census = reader.complete(snapshot, observer.aws)
        examination = Examination(snapshot, census)
        self._affected, self._stopped = examination.affected, is_cluster_stopped(snapshot)
        if self._stopped:
            return snapshot, [Check("access"), *besides_the_stop(examination.checks)]
        self._young = examination.young
        return snapshot, [Check("access"), *examination.checks]

    def _message(self, verdict: Verdict, snapshot: Snapshot, target: str | None, upgrade_only: bool) -> str:
        """Return the verdict. The errors come last, so that they are what stays on the screen."""
        observer, warnings, gaps = self._observer, verdict.report.warning_lines(), verdict.unchecked_lines()
        name = f"Cluster {observer.name}{f' in {observer.aws.region}' if observer.aws else ''}"
        for line in (*warnings, *gaps) if upgrade_only else ():
            self._context.warn(line)
        lines = [verdict.first_line(name, snapshot, target, upgrade_only=upgrade_only), *map(image_line, self._images)]
        lines += [*gaps, *(f"Warning: {line}" for line in warnings if not upgrade_only)]
        lines += ["To start it, run the role with eks_state: present."] if self._stopped else []
        return "\n".join(filter(None, [*lines, verdict.report.explain()]))

"""The scenarios, each on a new strict cluster."""

import contextlib
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import post_renderer, remedies, watch
from .release import Release, StepError
from .results import RED, Row, Verdict

SCENARIOS = ("install", "upgrade", "retry", "converge")
_DEFAULT_CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "gp3", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": "ebs.csi.aws.com",
    "volumeBindingMode": "WaitForFirstConsumer",
    "allowVolumeExpansion": True,
}


@dataclass(frozen=True)
class Options:
    scenarios: tuple = SCENARIOS
    breakage: str = "image"
    gate: bool = True
    gate_timeout: int = 90


def new_cluster(sandbox):
    sandbox.timing.instant()
    cluster = sandbox.create_cluster("test")
    # Two nodes in each zone, so that a pod with a volume has another node to go to.
    cluster.add_nodegroup("general", size=4, instanceTypes=["m5.2xlarge"])
    cluster.add_storage()
    cluster.kube.apply(_DEFAULT_CLASS)
    cluster.wait_for_dns()
    cluster.hold_image(post_renderer.UNPULLABLE)
    return cluster.strict(stand_ins=True)


class Trial:
    """Takes one chart through the scenarios with one helm. os.environ must lead to `sandbox`, which it resets."""

    def __init__(self, sandbox, chart, helm_version, options):
        self._sandbox, self._chart, self._version, self._options = sandbox, chart, helm_version, options
        self._rows = []
        self._step = None

    def run(self):
        """Return a Row for each step."""
        wanted = self._options.scenarios
        scenarios = {
            ("install", "upgrade"): self._install_and_upgrade,
            ("retry",): self._retry,
            ("converge",): self._converge,
        }
        for steps, scenario in scenarios.items():
            self._step = next((step for step in steps if step in wanted), None)
            if self._step:
                try:
                    scenario()
                except StepError as error:
                    self._record(note=str(error), error=True)
        return self._rows

    def _record(self, **fields):
        self._rows.append(Row(self._chart.name, self._version, self._step, **fields))

    @contextlib.contextmanager
    def _release(self):
        """The chart's release on a new cluster that has what it needs."""
        try:
            with tempfile.TemporaryDirectory(prefix="nodeready-charts-") as folder:
                cluster = new_cluster(self._sandbox)
                for need in self._chart.needs:
                    outcome = Release(cluster, need, self._version, Path(folder)).install()
                    if not outcome.installed:
                        raise StepError(f"It needs {need.name}, which fails: {outcome.cause}")
                yield Release(cluster, self._chart, self._version, Path(folder))
            self._sandbox.check()
        finally:
            self._sandbox.reset()

    def _ask(self, release, change=None):
        return release.gate(release.render(change), self._options.gate_timeout)

    def _judge(self, release, change=None, note=""):
        """Ask the gate, install, and record both. Return the gate's result, if any, and whether helm succeeded."""
        result = self._ask(release, change) if self._options.gate else None
        outcome = release.install(change)
        note = "; ".join(filter(None, [outcome.cause, note]))
        self._record(verdict=result and Verdict.of(result), installed=outcome.installed, note=note)
        return result, outcome.installed

    def _install_and_upgrade(self):
        with self._release() as release:
            installed = self._judge(release)[1] if self._step == "install" else release.install().installed
            if "upgrade" not in self._options.scenarios:
                return
            self._step = "upgrade"
            if not installed:
                self._record(note="the first install fails")
                return
            has_pods = post_renderer.MARK in release.render("annotation")
            self._judge(release, "annotation", "" if has_pods else "it has no workload to change")

    def _retry(self):
        breakage = self._options.breakage
        with self._release() as release:
            if post_renderer.MARK not in release.render(breakage):
                self._record(note="it has no workload to break")
                return
            unnoticed = release.install(breakage).installed
            result, _ = self._judge(release, note="helm took the broken install for a success" if unnoticed else "")
        if self._rows[-1].gate == RED and remedies.commands(result.get("findings", [])):
            self._step = "remedy"
            self._follow_remedy()

    def _converge(self):
        with self._release() as release:
            first = release.converge()
            warnings = list(first["warnings"])
            if first["failed"]:
                self._record(verdict=Verdict.of(first), installed=False, note=first["msg"])
                return
            for what, changes in (("second run", False), ("run after edits", True), ("run after the repair", False)):
                is_due = changes and release.meddle()
                result = release.converge()
                if result["failed"] or result["changed"] != is_due:
                    raise StepError(f"The {what} says: {result['msg']}")
                warnings += result["warnings"]
            self._record(verdict=Verdict.of(first), installed=True, note=" ".join(dict.fromkeys(warnings)))

    def _follow_remedy(self):
        """Start anew: a user follows the remedy instead of running helm, and helm's attempt has changed the cluster."""
        with self._release() as release:
            release.install(self._options.breakage)
            notes = []
            for words in remedies.commands(self._ask(release).get("findings", [])):
                done = release.cluster.kubectl(*words)
                failure = f" (failed: {done.stderr.strip()})" if done.returncode else ""
                notes.append(f"after kubectl {shlex.join(words)}{failure}")
            watch.settle(release.cluster)
            self._judge(release, note="; ".join(notes))

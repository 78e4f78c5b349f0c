"""Takes one case through eks_release and, if that fails, through the gate and the doctor."""

import importlib
import os
import time
from dataclasses import dataclass
from types import SimpleNamespace

from ansible_collections.nodeready.aws.plugins.module_utils._core import report
from ansible_collections.nodeready.aws.plugins.module_utils._doctor.patience import STARTING_SECONDS
from ansible_collections.nodeready.aws.plugins.module_utils._health.observe import kube_reader
from tests.support.modules import run_module

from .case import Failure

for _name in ("eks_release", "eks_cluster_ready", "eks_doctor"):
    importlib.import_module(f"ansible_collections.nodeready.aws.plugins.modules.{_name}")


@dataclass
class Trial:
    release: dict
    # The first run, where the gate refuses the case. `release` is then a run that ignores that.
    refusal: dict | None = None
    gate: dict | None = None
    doctor: dict | None = None


def prepare_worker(environment):
    os.environ.clear()
    os.environ.update(environment)


def _doctor(later, **options):
    """It sees the other cases too, so it must list every finding. Its clock is `later` seconds ahead."""
    report._MOST_PER_CODE = 1000
    kube_reader.time = SimpleNamespace(time=lambda: time.time() + later)
    return run_module("eks_doctor", **options)


def trial(pool, run):
    def module(module_name, **options):
        return pool.submit(run_module, module_name, **target, **options).result()

    case, target = run.case, {"cluster_name": run.cluster.name}
    task = {"name": "app", "namespace": run.namespace, "chart_ref": str(run.chart), "wait_timeout": 500, **case.options}
    if not isinstance(case, Failure):
        return Trial(module("eks_release", **task))
    refusal = module("eks_release", **task) if case.refused else None
    release = module("eks_release", **task, ignore=[{"code": case.refused}] if case.refused else [])
    # The doctor takes a pod that has not failed outright to be starting, for five minutes.
    later = STARTING_SECONDS if (case.grace or 0) > 60 else 0
    doctor = pool.submit(_doctor, later, **target)
    gate = module("eks_cluster_ready", namespace=run.namespace, release_name="app", wait=False)
    return Trial(release, refusal, gate, doctor.result())

"""Runs the doctor, and makes clusters ill."""

import time
from types import SimpleNamespace
from unittest import mock

from ansible_collections.nodeready.aws.plugins.module_utils._health.observe import kube_reader
from tests.support.modules import run_module

from ..install.helpers import containers, workload


def doctor(cluster, later=0, **options):
    """With `later`, the doctor's clock is so many seconds ahead."""
    target = {} if "kubeconfig" in options else {"cluster_name": cluster.name}
    with mock.patch.object(kube_reader, "time", SimpleNamespace(time=lambda: time.time() + later)):
        result = run_module("eks_doctor", **target, **options)
    assert result["failed"] == bool(roots(result)) and not (result["failed"] and result["healthy"]), result
    return result


def roots(result):
    errors = (each for each in result["findings"] if each["severity"] == "error")
    return {(each["code"], each["object"]): each for each in errors if not each["caused_by"]}


def skipped(result):
    return {each["name"]: each["reason"] for each in result["checks"] if each["status"] == "skipped"}


def deploy(cluster, name, replicas=1, image="example", namespace="default", cpu="1m", **spec):
    cluster.kube.ensure_namespace(namespace)
    cluster.kube.apply(workload(name, replicas, containers=containers(cpu, image), **spec), namespace=namespace)


def await_pods(cluster, count, state):
    """Wait until so many pods have this word in their status."""
    cluster.kube.wait_until(lambda: sum(state in str(pod["status"]) for pod in cluster.kube.list("Pod")) >= count, 180)

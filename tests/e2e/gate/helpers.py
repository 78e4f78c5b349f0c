"""Runs the gate, and has real helm judge its verdict."""

import time
from pathlib import Path

import yaml

from tests.sandbox import CHARTS, wait_until
from tests.support.modules import run_module

PERMISSIONS = Path(__file__).parents[3] / "docs" / "permissions"
# The promise is 5 s. The rest is room for a machine that is running other tests too.
PROMPTLY = 10
OPERATOR = "MutatingWebhookConfiguration/operator-mutating-webhook-configuration"


def gate(cluster, **options):
    """The gate's result, with the seconds it took under `elapsed`. A `kubeconfig` replaces the cluster's name."""
    target = {} if "kubeconfig" in options else {"cluster_name": cluster.name}
    started = time.monotonic()
    result = run_module("eks_cluster_ready", **{**target, "wait_timeout": 60, **options})
    assert result["failed"] is not result["ready"], result
    return {**result, "elapsed": time.monotonic() - started}


def helm_install(cluster, expect_success, *args, chart="web", release="app", namespace="default"):
    """An install that should work gets ample time; one that should not, twice what a good one takes."""
    timeout = "90s" if expect_success else "4s"
    where = ("--namespace", namespace, "--create-namespace")
    return cluster.helm("upgrade", "--install", release, CHARTS / chart, *where, "--wait", "--timeout", timeout, *args)


def green(cluster, **options):
    """The gate is green, and helm agrees."""
    result = gate(cluster, **options)
    assert result["ready"], result["msg"]
    installed = helm_install(cluster, True, namespace=options.get("namespace", "default"))
    assert installed.returncode == 0, installed.stderr
    return result


def red(cluster, root, *, within=PROMPTLY, helm_says="", **options):
    """The gate is red in time, with `root` as its first root cause, and helm fails too."""
    result = gate(cluster, **options)
    assert not result["ready"], result
    assert roots(result)[0] == root, result["msg"]
    assert result["elapsed"] < within, result["msg"]
    installed = helm_install(cluster, False, namespace=options.get("namespace", "default"))
    assert installed.returncode != 0, "helm installed where the gate was red"
    assert helm_says in installed.stderr
    return result


def roots(result):
    return [each["code"] for each in result["findings"] if each["severity"] == "error" and not each["caused_by"]]


def codes(result, severity=None):
    return [each["code"] for each in result["findings"] if severity in (None, each["severity"])]


def finding(result, code):
    matching = [each for each in result["findings"] if each["code"] == code]
    assert matching, f"no {code} in {result['findings']}"
    return matching[0]


def check(result, name):
    return next(each for each in result["checks"] if each["name"] == name)


def pod(name, namespace="default", labels=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}},
        "spec": {"containers": [{"name": "main", "image": "example"}], **spec},
    }


def deployment(name, namespace="default", labels=None, **spec):
    template = pod(name, labels={"app": name, **(labels or {})}, **spec)
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": template["metadata"]["labels"]}, "spec": template["spec"]},
        },
    }


def grant(cluster, file, subject, namespace=None):
    """Binds one of the roles that the docs ship, unchanged, to a group."""
    role = yaml.safe_load((PERMISSIONS / file).read_text())
    rbac, name = "rbac.authorization.k8s.io", role["metadata"]["name"]
    binding = {
        "apiVersion": f"{rbac}/v1",
        "kind": f"{role['kind']}Binding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": rbac, "kind": role["kind"], "name": name},
        "subjects": [{"apiGroup": rbac, "kind": "Group", "name": subject}],
    }
    cluster.kube.apply([role, binding], **({"namespace": namespace} if namespace else {}))


def operator(cluster, *args, action="install"):
    settings = ("--set", f"caBundle={cluster.webhooks.ca_bundle}", *args)
    where = ("--namespace", "operators", "--create-namespace")
    return cluster.helm(action, "operator", CHARTS / "operator", *where, "--wait", *settings, check=True)


def evening(cluster):
    """Every node goes."""
    cluster.scale("general", 0)
    wait_until(
        lambda: not cluster.nodes() and not any(each["spec"].get("nodeName") for each in cluster.kube.list("Pod"))
    )


def morning(cluster):
    """New nodes register. Whether they turn Ready is up to the cluster."""
    cluster.scale("general", 2, wait=False)
    wait_until(lambda: len(cluster.nodes()) == 2)
    wait_until(
        lambda: cluster.kube.get("DaemonSet", "aws-node", "kube-system")["status"]["desiredNumberScheduled"] == 2
    )

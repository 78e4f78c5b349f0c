"""Thousands of nodes and pods in seconds: one real node and its pods, copied in etcd."""

import re

from .client import is_ready
from .kubelet import IGNORED_LABEL, Machine
from .statuses import ZONE_LABEL, node_manifest

NAMESPACE = "bulk"
_STAMP = "bulk00000"  # Each copy has its own number here. Lengths stay the same, so the protobuf stays valid.
_ALLOCATABLE = {"cpu": "15890m", "memory": "58Gi", "pods": "110"}


def _replica_set(node_name, replicas):
    labels = {"app.kubernetes.io/name": "shop", "app.kubernetes.io/instance": _STAMP, "pod-template-hash": "7c9d8b6f5"}
    probe = {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 10}
    container = {
        "name": "shop",
        "image": "registry.sandbox.invalid/shop/frontend:4.12.1",
        "args": ["--listen=:8080", "--log-format=json"],
        "env": [{"name": f"SHOP_SETTING_{number}", "value": f"value-of-setting-{number}"} for number in range(8)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
    }
    template = {"metadata": {"labels": labels}, "spec": {"nodeName": node_name, "containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {"name": f"shop-{_STAMP}", "namespace": NAMESPACE},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


def _make_original(simulation, zone, pods_per_node, labels):
    """The etcd key and metadata of a node, its ReplicaSet and all its pods, once those run."""
    kube, name = simulation.kube, f"node-{_STAMP}"
    kube.ensure_namespace(NAMESPACE)
    labels = {ZONE_LABEL: zone, "node.kubernetes.io/instance-type": "m5.4xlarge", **(labels or {})}
    node = node_manifest(name, "10.0.15.1", labels=labels, allocatable=_ALLOCATABLE)
    node = simulation.kubelet.register(node, Machine(ready=True))
    kube.wait_until(lambda: simulation.kubelet.node_ready(name), what="the first bulk node")
    replica_set = kube.create(_replica_set(name, pods_per_node))

    def settled():
        daemons = [each["status"] for each in kube.list("DaemonSet")]
        scheduled = all(each["numberReady"] == each["desiredNumberScheduled"] for each in daemons)
        running = not kube.list("Pod", fieldSelector=f"spec.nodeName={name},status.phase=Pending")
        return scheduled and running and kube.get(replica_set)["status"].get("readyReplicas", 0) == pods_per_node

    kube.wait_until(settled, 60, "the first bulk pods")
    pods = [
        pod["metadata"]
        for pod in kube.list("Pod", fieldSelector=f"spec.nodeName={name}")
        if is_ready(pod)
        and (
            pod["metadata"]["namespace"] == NAMESPACE or "pod-template-generation" in pod["metadata"].get("labels", {})
        )
    ]
    return {
        f"/registry/minions/{name}": node["metadata"],
        f"/registry/replicasets/{NAMESPACE}/shop-{_STAMP}": replica_set["metadata"],
        **{f"/registry/pods/{pod['namespace']}/{pod['name']}": pod for pod in pods},
    }


def _copies(originals, stored, number, zones):
    replacements = {_STAMP: f"bulk{number:05d}", zones[0]: zones[number % len(zones)]}
    for metadata in originals.values():
        replacements[metadata["uid"]] = f"{metadata['uid'][:-8]}{number:08d}"
        if _STAMP not in metadata["name"]:  # A DaemonSet's pod.
            replacements[metadata["name"]] = f"{metadata['name'][:-5]}{number:05d}"
    pattern = re.compile("|".join(map(re.escape, replacements)).encode())

    def rewrite(data):
        return pattern.sub(lambda match: replacements[match[0].decode()].encode(), data)

    return {rewrite(key.encode()).decode(): rewrite(value) for key, value in stored.items()}


def load(simulation, zones, nodes, pods_per_node, labels):
    plane, kube = simulation.plane, simulation.kube
    originals = _make_original(simulation, zones[0], pods_per_node, labels)
    copied = {owner["uid"] for each in originals.values() for owner in each.get("ownerReferences", [])}
    daemon_sets = [each for each in kube.list("DaemonSet") if each["metadata"]["uid"] in copied]
    ignored = {"metadata": {"labels": {IGNORED_LABEL: "true"}}}
    names = [f"node-bulk{number:05d}" for number in range(nodes)]
    simulation.kubelet.serve_unwatched(names, kube.get("Node", names[0]))
    with plane.controllers_stopped():  # They must not see a ReplicaSet or a node before its pods.
        for key, metadata in originals.items():
            if key.startswith("/registry/pods/"):
                kube.patch(kube.path("Pod", metadata["name"], metadata["namespace"]), ignored)
        kube.patch(kube.path("Node", names[0]), ignored)
        stored = {key: plane.etcd.get(key) for key in originals}
        plane.programs["kube-apiserver"].stop()  # Filling its cache in one go is quicker than through a watch.
        for number in range(1, nodes):
            plane.etcd.write(_copies(originals, stored, number, zones))
        plane.restart_apiserver()
    for daemon_set in daemon_sets:
        _await_count(kube, daemon_set, daemon_set["status"]["numberReady"] + nodes - 1)


def _await_count(kube, daemon_set, wanted):
    """Once the restarted controllers have counted a DaemonSet's pods, their caches are full."""
    what = f"{wanted} pods of {daemon_set['metadata']['name']}"
    kube.wait_until(lambda: kube.get(daemon_set)["status"]["numberReady"] >= wanted, 300, what, interval=0.2)

"""Watches, and does not poll, what a cluster's Services have to send traffic to, and which pods run."""

import time
from collections import Counter, defaultdict

from tests.sandbox.kube.informer import Informer


class Availability:
    """From now on: each Service's `fewest` Ready endpoints and its seconds `down`, and each app's `most` pods."""

    def __init__(self, kube):
        self.fewest, self.most, self.down, self.ready = {}, Counter(), defaultdict(float), Counter()
        self._since, self._informers = time.monotonic(), {}
        for path, note in (("/apis/discovery.k8s.io/v1/endpointslices", self._slices), ("/api/v1/pods", self._pods)):
            self._informers[note] = Informer(kube, path, lambda note=note: self._changed(note))
            self._changed(note)
        self.before = Counter(self.ready)

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        for informer in self._informers.values():
            informer.close()
        self._changed(self._slices)

    @property
    def dips(self):
        """The Services that have had fewer Ready endpoints than at first."""
        return {name for name, count in self.before.items() if self.fewest[name] < count}

    def _changed(self, note):
        if note in self._informers:
            note(self._informers[note].all())

    def _slices(self, slices):
        now, ready = time.monotonic(), Counter(dict.fromkeys(self.ready, 0))
        for each in slices:
            name = each["metadata"]["labels"]["kubernetes.io/service-name"]
            ready[name] += sum(endpoint["conditions"].get("ready", True) for endpoint in each.get("endpoints") or ())
        for name, count in ready.items():
            self.fewest[name] = min(count, self.fewest.get(name, count))
            self.down[name] += now - self._since if name in self.ready and not self.ready[name] else 0
        self.ready, self._since = ready, now

    def _pods(self, pods):
        staying = (pod["metadata"] for pod in pods if "deletionTimestamp" not in pod["metadata"])
        self.most |= Counter(each.get("labels", {}).get("app") for each in staying)


def app(name, replicas=1, start=0, cpu="10m", kind="Deployment", namespace="default", workload=None, **pod):
    """A workload whose pods take `start` seconds to turn Ready, and its Service."""
    metadata, labels = {"name": name, "namespace": namespace}, {"app": name}
    container = {"name": "main", "image": "web", "resources": {"requests": {"cpu": cpu}}, "ports": pod.pop("ports", [])}
    template = {
        "metadata": {"labels": labels, "annotations": {"sandbox.nodeready/start-seconds": str(start)}},
        "spec": {"containers": [container], **pod},
    }
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template, **(workload or {})}
    return [
        {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec},
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": metadata,
            "spec": {"selector": labels, "ports": [{"port": 80}]},
        },
    ]


def budget(name, namespace="default", **rule):
    spec = {"selector": {"matchLabels": {"app": name}}, **rule}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}


def disk(name, zone=None):
    """A volume and its claim, and the pod's `volumes` that use it."""
    size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = {**modes, "capacity": size, "nfs": {"server": "nowhere", "path": "/"}}
    if zone:
        term = {"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone]}]}
        volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    claim = {**modes, "volumeName": name, "resources": {"requests": size}}
    objects = [
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume},
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": name, "namespace": "default"},
            "spec": claim,
        },
    ]
    return objects, [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def install(kube, objects):
    """Apply them, and return an Availability once every Service has all its endpoints and every budget knows."""
    for each in objects:
        kube.apply(each, namespace=each["metadata"].get("namespace"))
    wanted = {x["metadata"]["name"]: x["spec"]["replicas"] for x in objects if "replicas" in x.get("spec", {})}
    with Availability(kube) as starting:
        kube.wait_until(lambda: all(starting.ready[name] == count for name, count in wanted.items()), 120)
    kube.wait_until(
        lambda: all(
            x["status"]["currentHealthy"] == wanted[x["metadata"]["name"]]
            for x in kube.list("PodDisruptionBudget")
            if x["metadata"]["name"] in wanted
        )
    )
    return Availability(kube)

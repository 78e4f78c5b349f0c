"""Pods to evict, and a cluster made of a few dicts to drain."""

from math import inf

from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.balancers import Balancers
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.drain import Drain, DrainOptions
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.evictable import EvictablePod
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.group_pods import GroupPods
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.move_reader import MoveReader
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.recovery import Recovery
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.nodegroup import DrainRules

from ...clock import FakeClock


def evictable(name="web-1", owner="StatefulSet", phase="Running", metadata=None, **spec):
    owners = [{"kind": owner, "name": "web", "controller": True}] if owner else []
    identity = {"name": name, "namespace": "shop", "labels": {"app": "web"}, "ownerReferences": owners}
    spec = {"nodeName": "old-1", "containers": [{"name": "main"}], **spec}
    return EvictablePod.parse({"metadata": {**identity, **(metadata or {})}, "spec": spec, "status": {"phase": phase}})


class Cluster:
    """Two old nodes. An evicted pod's successor goes to a new node, or back to its own if it tolerates anything.

    `fate(name)` gives a successor's state: Running, a waiting reason, or None when none is made.
    """

    def __init__(self):
        self.deadline = Deadline(3600, FakeClock())
        self.run = Context(self.deadline)
        self.nodes = {name: {"metadata": {"name": name}} for name in ("old-1", "old-2")}
        self.pods, self.budgets, self.evicted, self.replicas = {}, [], [], {}
        self.fate = lambda name: "Running"
        self.fewest_ready = inf

    def add(self, name, node, state="Running", owner="web", tolerations=(), kind="ReplicaSet"):
        owners = [{"kind": kind, "name": owner, "controller": True}]
        self.pods[name] = {
            "metadata": {"name": name, "uid": name, "namespace": "shop", "ownerReferences": owners},
            "spec": {"nodeName": node, "tolerations": tolerations},
        }
        self.set_state(name, state)

    def set_state(self, name, state):
        running = state == "Running"
        self.pods[name]["status"] = {
            "phase": "Pending" if state == "ContainerCreating" else "Running",
            "conditions": [{"type": "Ready", "status": str(running)}],
            "containerStatuses": [] if running else [{"state": {"waiting": {"reason": state}}}],
        }

    def ready(self):
        return sum(map(is_ready, self.pods.values()))

    def items(self, path, parse, labels="", fields=""):
        kind = path.rpartition("/")[2]
        if kind == "replicasets":
            return [parse({"metadata": {"name": x}, "spec": {"replicas": n}}) for x, n in self.replicas.items()]
        if kind == "services":
            return []
        found = {"nodes": self.nodes.values(), "pods": self.pods.values(), "poddisruptionbudgets": self.budgets}[kind]
        if "spec.nodeName=" in fields:
            found = [pod for pod in list(found) if fields.endswith(pod["spec"]["nodeName"])]
        return [parse(each) for each in list(found)]

    def until(self, deadline):
        return self

    def patch(self, path, patch):
        node = self.nodes[path.rpartition("/")[2]]
        merge(node, patch)

    def request(self, method, path, eviction):
        name = eviction["metadata"]["name"]
        pod = self.pods.pop(name)
        spec, owner = pod["spec"], pod["metadata"]["ownerReferences"][0]["name"]
        self.evicted.append(name)
        self.fewest_ready = min(self.fewest_ready, self.ready())
        if state := self.fate(name):
            self.add(
                f"{name}+", spec["nodeName"] if spec["tolerations"] else "new-1", state, owner, spec["tolerations"]
            )

    def drain(self, *ignored):
        pods = GroupPods(self, "old")
        moves, balancers = MoveReader(self.run, pods, [], lambda owner: ""), Balancers(self.run, None, pods, "")
        terms = DrainOptions(DrainRules(timeout=600), lambda x: x.code in ignored, moves, balancers, [Node("new-1")])
        drain = Drain(self.run, pods, Recovery(GroupPods(self, "")), terms)
        drain.begin()
        drain.empty()

    def cordoned(self):
        return [node.name for node in self.items("nodes", Node.parse) if node.cordoned]


def is_ready(pod):
    return pod["status"]["conditions"][0]["status"] == "True"


def merge(target, patch):
    for key, value in patch.items():
        if isinstance(value, dict):
            merge(target.setdefault(key, {}), value)
        elif value is None:
            target.pop(key, None)
        else:
            target[key] = value

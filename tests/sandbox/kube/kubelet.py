"""One simulated kubelet for all nodes: it reports statuses and runs nothing."""

import ipaddress
import itertools
import threading
import time
from dataclasses import dataclass

from . import statuses
from .client import UNREACHABLE, KubeError, has_unready_taint, is_ready
from .informer import Informer
from .storage import EbsProvisioner

IGNORED_LABEL = "sandbox.nodeready/ignored"
STATE_ANNOTATION = "sandbox.nodeready/state"
START_ANNOTATION = "sandbox.nodeready/start-seconds"
_CNI_NAMES = {"aws-node", "cilium", "calico-node"}
_FIRST_POD_ADDRESS = ipaddress.ip_address("10.0.16.1")


@dataclass
class Machine:
    ready: bool | str | None = None  # None follows the CNI.
    pressure: tuple = ()
    message: str = statuses.NO_NETWORK
    role: str | None = None
    reaches_eks_auth: bool = True
    has_network: bool = False  # Stays true, like the CNI's configuration file on a real node.

    def conditions(self):
        ready = self.has_network if self.ready is None else self.ready
        return statuses.node_conditions(ready, self.pressure, self.message)


def app_name(pod):
    labels = pod["metadata"].get("labels", {})
    return labels.get("k8s-app") or labels.get("app") or labels.get("app.kubernetes.io/name")


def owner_kind(pod):
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])), None)


class Kubelet:
    """`has_identity(pod, machine)` says whether a pod has the IAM rights that it needs to stay up."""

    def __init__(self, kube, has_identity, report_error):
        self.kube = kube
        self.machines = {}
        self.holds = {}
        self.image_holds = {}
        self.runtime = None  # Strict mode's, which decides how far each pod gets.
        self.collect_orphans = True
        self._has_identity = has_identity
        self._report_error = report_error
        self._seen_nodes = set()
        self._unwatched = {}
        self._awaiting_pass = []
        self._reported, self._started = {}, {}
        self._addresses = (str(_FIRST_POD_ADDRESS + offset) for offset in itertools.count())
        self._changed = threading.Event()
        self._closed = False
        self._next_pass = None
        self.nodes = Informer(kube, "/api/v1/nodes", self.wake, labelSelector=f"!{IGNORED_LABEL}")
        self.pods = Informer(kube, "/api/v1/pods", self.wake, labelSelector=f"!{IGNORED_LABEL}")
        self.storage = EbsProvisioner(kube, self)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wake(self):
        self._changed.set()

    def wake_in(self, seconds):
        """During a pass: run the next one after this long at the latest."""
        self._next_pass = min(seconds, seconds if self._next_pass is None else self._next_pass)

    def settle(self):
        """Return once a whole pass has run over the present state."""
        done = threading.Event()
        self._awaiting_pass.append(done)
        self.wake()
        done.wait(30)

    def serve_unwatched(self, names, node):
        """Run new pods on nodes that the watch leaves out, as if each were `node`."""
        self._unwatched.update(dict.fromkeys(names, node))

    def serves(self, name):
        return name in self.machines or name in self._unwatched

    def close(self):
        self._closed = True
        self.wake()
        for part in (self.nodes, self.pods, self.storage):
            part.close()
        self._thread.join(2)

    def register(self, node, machine):
        node["status"]["conditions"] = statuses.stamped(machine.conditions())
        self.machines[node["metadata"]["name"]] = machine
        return self.kube.create(node)

    def node_ready(self, name):
        """Whether a node is Ready and has lost the taints of a node that is not."""
        node = self.nodes.get(name)
        return bool(node) and is_ready(node) and not has_unready_taint(node)

    def running(self, app):
        """The Ready pods of an application."""
        return [pod for pod in self.pods.all() if app_name(pod) == app and is_ready(pod)]

    def _run(self):
        while not self._closed:
            self._changed.wait(self._next_pass)
            self._changed.clear()
            waiting = [self._awaiting_pass.pop() for _ in range(len(self._awaiting_pass))]
            pods, nodes = self.pods.all(), self.nodes.all()
            self._seen_nodes.update(node["metadata"]["name"] for node in nodes)
            networked = {pod["spec"].get("nodeName") for pod in pods if app_name(pod) in _CNI_NAMES and is_ready(pod)}
            steps = [(self._sync_node, node, networked) for node in nodes]
            if runtime := self.runtime:
                steps.append((runtime.begin_pass, pods))
            steps += [(self._sync_pod, pod, runtime) for pod in pods if pod["spec"].get("nodeName")]
            self._next_pass = None
            for step, *arguments in [*steps, *self.storage.steps()]:
                if self._closed:
                    return
                try:
                    step(*arguments)
                except (KubeError, *UNREACHABLE):
                    self.wake_in(0.5)
                except Exception as error:
                    self._report_error(error)
            for done in waiting:
                done.set()

    def _sync_node(self, node, networked):
        name = node["metadata"]["name"]
        machine = self.machines.get(name)
        if machine is None:
            return
        machine.has_network |= name in networked
        live = node["status"].get("conditions", [])
        changed = [wanted for wanted in machine.conditions() if not any(wanted.items() <= c.items() for c in live)]
        if changed:
            patch = {"status": {"conditions": statuses.stamped(changed)}}
            self.kube.patch(f"/api/v1/nodes/{name}/status", patch, strategic=True)

    def _sync_pod(self, pod, runtime):
        metadata, node_name = pod["metadata"], pod["spec"]["nodeName"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        node = self.nodes.get(node_name) or self._unwatched.get(node_name)
        if node is None:
            if self.collect_orphans and node_name in self._seen_nodes:
                self._finalise(pod, path)
        elif "deletionTimestamp" in metadata:
            self._finalise(pod, path)
        elif pod["status"].get("phase") not in ("Succeeded", "Failed"):
            self._report(pod, path, node, runtime)

    def _finalise(self, pod, path):
        if pod["metadata"].get("deletionGracePeriodSeconds") != 0:
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
            self.kube.request("DELETE", path, options)

    def _report(self, pod, path, node, runtime):
        uid, state = pod["metadata"]["uid"], self._state(pod, node, runtime)
        if runtime:
            state = runtime.advance(pod, state)
        ready = state.ready if runtime else state == "Running"
        last_state, last_version, address = self._reported.get(uid, (None, None, None))
        awaiting_echo = last_version == pod["metadata"]["resourceVersion"]
        if state == last_state and (awaiting_echo or is_ready(pod) == ready):
            return
        internal = (each["address"] for each in node["status"].get("addresses", []) if each["type"] == "InternalIP")
        host_address = next(internal, "10.0.15.254")
        address = address or (host_address if pod["spec"].get("hostNetwork") else next(self._addresses))
        addresses = host_address, address
        status = state.status(pod, *addresses) if runtime else statuses.pod_status(pod, state, *addresses)
        patch = {"metadata": {"uid": uid}, "status": status}
        self.kube.patch(path, patch, subresource="status", strategic=True)
        self._reported[uid] = (state, pod["metadata"]["resourceVersion"], address)

    def _state(self, pod, node, runtime):
        metadata = pod["metadata"]
        machine = self.machines.get(node["metadata"]["name"], Machine())
        if not is_ready(node) and (machine.ready is not None or not pod["spec"].get("hostNetwork")):
            return "NotReady" if pod["status"].get("phase") == "Running" else "ContainerCreating"
        own_group = node["metadata"].get("labels", {}).get("eks.amazonaws.com/nodegroup")
        for (namespace, prefix), (state, group) in list(self.holds.items()):
            named = metadata["name"].startswith(prefix) and namespace in (None, metadata["namespace"])
            if named and group in (None, own_group):
                return state
        for container in (*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]):
            if not runtime and (state := self.image_holds.get(container["image"])):  # A runtime holds the container.
                return state
        annotations = metadata.get("annotations", {})
        if STATE_ANNOTATION in annotations:
            return annotations[STATE_ANNOTATION]
        if START_ANNOTATION in annotations:
            started = self._started.setdefault(metadata["uid"], time.monotonic())
            if (left := started + float(annotations[START_ANNOTATION]) - time.monotonic()) > 0:
                self.wake_in(left)
                return "NotReady"
        if not self._has_identity(pod, machine):
            return "CrashLoopBackOff"
        return "Succeeded" if owner_kind(pod) == "Job" or "helm.sh/hook" in annotations else "Running"

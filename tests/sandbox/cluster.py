"""A test's handle on one EKS cluster."""

import itertools
from pathlib import Path

from .eks.api import issue
from .eks.authentication import authenticate
from .eks.clusters import dead_endpoint, publish_endpoint
from .kube import bulk
from .kube.client import has_unready_taint, is_ready
from .kube.fault_proxy import FaultProxy
from .kube.kubelet import Machine
from .kube.statuses import NO_NETWORK, PHASES, ZONE_LABEL, node_manifest
from .strict.mode import StrictMode
from .waiting import SandboxError, wait_until

CHARTS = Path(__file__).with_name("charts")
_node_numbers = itertools.count()


def _pin(resource, status, issues):
    resource.pinned = status != "ACTIVE" or bool(issues)
    issues = [issue(each, f"{each}, injected by the sandbox.") if isinstance(each, str) else each for each in issues]
    resource.set_status(status, issues)


def _known(state):
    if state not in PHASES:
        raise ValueError(f"{state} is not one of {sorted(PHASES)}")
    return state


class Cluster:
    """What it does through AWS is not recorded in `sandbox.calls` and meets no fault of the endpoint."""

    def __init__(self, sandbox, cloud, state):
        self._sandbox, self._cloud, self._state = sandbox, cloud, state
        self._eks = cloud.client("eks")
        self.name = state.name

    @property
    def _simulation(self):
        if self._state.simulation is None:
            raise SandboxError(f"The cluster {self.name} has no Kubernetes behind it.")
        return self._state.simulation

    @property
    def plane(self):
        return self._simulation.plane

    @property
    def kube(self):
        return self._simulation.kube

    @property
    def kubeconfig(self):
        return self.plane.kubeconfig

    @property
    def kubelet(self):
        return self._simulation.kubelet

    @property
    def real_kubelets(self):
        return self._simulation.real_kubelets

    @property
    def webhooks(self):
        return self._simulation.webhooks

    def helm(self, *arguments, **options):
        return self.plane.helm(*arguments, **options)

    def kubectl(self, *arguments, **options):
        return self.plane.kubectl(*arguments, **options)

    def kubeconfig_for(self, user, groups=()):
        return self.plane.kubeconfig_for(user, groups)

    def restart_apiserver(self, downtime=0.0):
        self.plane.restart_apiserver(downtime)

    def wait(self, condition, what, timeout=60):
        """`wait_until`, which also stops on an error inside the sandbox."""
        return wait_until(lambda: self._sandbox.check() or condition(), timeout, what, interval=0.02)

    def describe(self):
        return self._eks.describe_cluster(name=self.name)["cluster"]

    def nodegroup(self, name):
        return self._eks.describe_nodegroup(clusterName=self.name, nodegroupName=name)["nodegroup"]

    def addon(self, name):
        return self._eks.describe_addon(clusterName=self.name, addonName=name)["addon"]

    def add_nodegroup(self, name, size=2, wait=True, **overrides):
        """Create a group and return its description; with `wait`, once it is no longer CREATING."""
        params = {
            "subnets": self._state.record["resourcesVpcConfig"]["subnetIds"],
            "nodeRole": overrides.get("nodeRole") or self._sandbox.node_role(),
            "scalingConfig": {"minSize": min(size, 1), "maxSize": max(size, 3), "desiredSize": size},
            **overrides,
        }
        self._eks.create_nodegroup(clusterName=self.name, nodegroupName=name, **params)
        if wait:
            self.wait(lambda: self._state.nodegroups[name].status != "CREATING", f"the node group {name}")
        return self.nodegroup(name)

    def add_addon(self, name, wait=True, **overrides):
        self._eks.create_addon(clusterName=self.name, addonName=name, **{"resolveConflicts": "OVERWRITE", **overrides})
        if wait:
            self.wait(lambda: self._state.addons[name].status != "CREATING", f"the add-on {name}")
        return self.addon(name)

    def add_storage(self):
        """Install the EBS driver, with a pod identity."""
        policies = ["service-role/AmazonEBSCSIDriverPolicy"]
        role = self._sandbox.role("sandbox-ebs", "pods.eks.amazonaws.com", policies)
        self.add_addon("eks-pod-identity-agent", wait=False)
        identity = {"serviceAccount": "ebs-csi-controller-sa", "roleArn": role}
        return self.add_addon("aws-ebs-csi-driver", podIdentityAssociations=[identity])

    def grant_access(self, principal, policy="AmazonEKSClusterAdminPolicy", groups=(), namespaces=()):
        """Give a principal an access entry, with an access policy unless that is None."""
        entry = {"clusterName": self.name, "principalArn": principal.iam_arn}
        self._eks.create_access_entry(**entry, kubernetesGroups=list(groups))
        if policy:
            scope = {"type": "namespace" if namespaces else "cluster", "namespaces": list(namespaces)}
            arn = f"arn:{self._cloud.partition}:eks::aws:cluster-access-policy/{policy}"
            self._eks.associate_access_policy(**entry, policyArn=arn, accessScope=scope)

    def scale(self, group, size, wait=True):
        """Set the desired size as an autoscaler does, with no EKS update, widening the range if need be."""
        state = self._state.nodegroups[group]
        with state.eks.lock:
            live = state.record["scalingConfig"]
            live.update(minSize=min(live["minSize"], size), maxSize=max(live["maxSize"], size), desiredSize=size)
        if wait:
            self.wait(lambda: state.fleet.settled() and not self._has_orphans(), f"{group} to have {size} Ready nodes")

    def reclaim_spot(self, group):
        """Give every instance of a group its Spot notice: EKS cordons them before their replacements have joined."""
        for instance in list(self._state.nodegroups[group].fleet.instances):
            self.kube.patch(f"/api/v1/nodes/{instance.name}", {"spec": {"unschedulable": True}})
            instance.reclaimed = True

    def _has_orphans(self):
        if self._state.simulation is None or not self.kubelet.collect_orphans:
            return False
        names = {node["metadata"]["name"] for node in self.nodes()}
        return any(
            pod["spec"].get("nodeName") in self.kubelet.machines.keys() - names for pod in self.kubelet.pods.all()
        )

    def nodes(self, group=None):
        return self.kube.list("Node", labelSelector=group and f"eks.amazonaws.com/nodegroup={group}")

    def wait_for_dns(self):
        def served():
            slices = self.kube.list("EndpointSlice", "kube-system", labelSelector="kubernetes.io/service-name=kube-dns")
            return sum(endpoint["conditions"]["ready"] for each in slices for endpoint in each["endpoints"] or [])

        def counted():
            budget = self.kube.find("PodDisruptionBudget", "coredns", "kube-system")
            return budget is None or budget.get("status", {}).get("currentHealthy", 0) >= replicas

        replicas = self.kube.wait_rolled_out("Deployment", "coredns", "kube-system")["spec"]["replicas"]
        self.wait(lambda: served() >= replicas, "the endpoints of kube-dns")
        self.wait(counted, "the disruption budget of coredns")
        for daemon_set in self.kube.list("DaemonSet", "kube-system"):
            self.kube.wait_rolled_out("DaemonSet", daemon_set["metadata"]["name"], "kube-system")
        # The node controller may taint a node for how it last saw it, just after the node has turned Ready.
        self.wait(
            lambda: not any(is_ready(node) and has_unready_taint(node) for node in self.nodes()), "untainted nodes"
        )

    def add_node(self, name, labels=None, taints=None, allocatable=None, ready=True):
        """Register a node outside any group. With `ready=None` it turns Ready once a CNI pod runs on it."""
        labels = {ZONE_LABEL: f"{self._cloud.region}a", **(labels or {})}
        number = next(_node_numbers)
        address = f"10.0.{12 + number // 250 % 3}.{number % 250 + 1}"
        node = node_manifest(name, address, labels=labels, taints=taints, allocatable=allocatable)
        self.kubelet.register(node, Machine(ready=ready))
        if ready is True:
            self.wait(lambda: self.kubelet.node_ready(name), f"the node {name}")
        return self.kube.get("Node", name)

    def set_node(self, name, ready=None, pressure=(), message="PLEG is not healthy"):
        """Hold a node at `ready` (True, False, "Unknown") and under `pressure`; the defaults heal it."""
        machine = self.kubelet.machines[name]
        machine.ready, machine.pressure = ready, (pressure,) if isinstance(pressure, str) else tuple(pressure)
        machine.message = NO_NETWORK if ready is None else message
        self.kubelet.wake()

        def shown():
            node = self.kube.get("Node", name)
            live = {(each["type"], each["status"]) for each in node["status"]["conditions"]}
            taints = {taint["key"] for taint in node["spec"].get("taints", []) if taint["effect"] == "NoSchedule"}
            tainted = bool(taints & {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"})
            pressed = sum(key.endswith("-pressure") for key in taints) == len(machine.pressure)
            reported = all((each["type"], each["status"]) in live for each in machine.conditions())
            return reported and pressed and tainted != is_ready(node)

        self.wait(shown, f"the conditions of {name}")

    def hold_pods(self, prefix, state="CrashLoopBackOff", namespace=None, group=None):
        """Keep present and future pods whose name starts with `prefix` in a state; with `group`, on its nodes only."""
        self.kubelet.holds[namespace, prefix] = _known(state), group
        self.kubelet.settle()

    def release_pods(self, prefix, namespace=None):
        del self.kubelet.holds[namespace, prefix]
        self.kubelet.settle()

    def set_log(self, prefix, text, namespace=None):
        """Give every container of the pods whose name starts with `prefix` this log."""
        self._simulation.logs[namespace, prefix] = text

    def hold_image(self, image, state="ImagePullBackOff"):
        """Keep present and future pods that have a container with exactly this image in a state."""
        self.kubelet.image_holds[image] = _known(state)
        self.kubelet.settle()

    def release_image(self, image):
        del self.kubelet.image_holds[image]
        self.kubelet.settle()

    def strict(self, stand_ins=False):
        """Refuse what a real kubelet, EBS and EKS's load balancer controllers refuse, from now on. Return self."""
        simulation = self._simulation
        simulation.strict = simulation.strict or StrictMode(self._state)
        if stand_ins:
            simulation.strict.stand_in_for_everything()
        self.kubelet.settle()
        return self

    def stand_in_secret(self, name, namespace, keys, after):
        """Make a Secret with these keys once a pod whose name starts with `after` is Ready or has succeeded."""
        if self._simulation.strict is None:
            raise SandboxError("Only strict mode waits for Secrets: call strict() first.")
        self._simulation.strict.secrets.promise(name, namespace, tuple(keys), after)

    def add_csi_driver(self, name, modes=("Persistent", "Ephemeral")):
        """Store a CSIDriver, and register it on the present nodes as its node plugin would."""

        def apply(kind, object_name, spec):
            resource = {"apiVersion": "storage.k8s.io/v1", "kind": kind, "metadata": {"name": object_name}}
            self.kube.apply({**resource, "spec": spec}, manager=name)

        apply("CSIDriver", name, {"attachRequired": False, "volumeLifecycleModes": list(modes)})
        for node in (each["metadata"]["name"] for each in self.nodes()):
            apply("CSINode", node, {"drivers": [{"name": name, "nodeID": node}]})

    def bulk_load(self, nodes=1000, pods_per_node=30, labels=None):
        """Add Ready nodes with running pods, which the simulated kubelet ignores. Once per cluster."""
        bulk.load(self._simulation, [self._cloud.region + zone for zone in "ab"], nodes, pods_per_node, labels)

    def fault_proxy(self):
        """Put a recording proxy in front of the API server; DescribeCluster names it from now on."""
        proxy = self._simulation.own(FaultProxy(self.plane))
        self._publish(proxy.url)
        return proxy

    def set_endpoint(self, behaviour):
        """Make DescribeCluster name an endpoint that is "silent", "refused" or, for None, the real one."""
        self._publish(behaviour and dead_endpoint(self._state, {"silent": True, "refused": False}[behaviour]))

    def share_control_plane(self, host):
        """Make a cluster that has no Kubernetes lead to that of `host`. Its records in EKS stay as they are."""
        self._state.stop_jobs()
        others = host.plane.authenticator
        host.plane.authenticator = lambda token: authenticate(self._state, token) or others(token)
        self._state.record["certificateAuthority"] = {"data": host.plane.authority.bundle}
        self._publish(host.plane.url)

    def _publish(self, url):
        with self._state.eks.lock:
            self._state.endpoint_override = url
            publish_endpoint(self._state)

    def set_status(self, status, issues=()):
        """Hold the cluster at a status. Each issue is a code, or a dict as in `health.issues`."""
        _pin(self._state, status, issues)

    def add_insight(self, name, version, status="ERROR", reason="Injected.", category="UPGRADE_READINESS"):
        """Add an insight about a Kubernetes version. One with the status ERROR blocks the way there."""
        insight = {"id": f"insight-{len(self._state.insights)}", "name": name, "category": category}
        insight.update(kubernetesVersion=version, insightStatus={"status": status, "reason": reason})
        self._state.insights.append(insight)

    def set_nodegroup_status(self, name, status, issues=(), heals_on_update=False):
        self._state.nodegroups[name].heals_on_update = heals_on_update
        _pin(self._state.nodegroups[name], status, issues)

    def set_addon_status(self, name, status, issues=()):
        _pin(self._state.addons[name], status, issues)

"""Short ways to run the node group modules, and to put workloads in their way."""

import re

from tests.sandbox import is_ready
from tests.support.modules import fails, run_module, succeeds

# Every early stop is asserted by its message, so this only bounds a test that has gone wrong.
TIMEOUT = 90
GROUP_LABEL = "eks.amazonaws.com/nodegroup"
# For a workload whose pods are evicted before their successors start.
RECREATE = {"type": "Recreate"}


class Tasks:
    def __init__(self, sandbox, cluster):
        self.sandbox, self.cluster = sandbox, cluster
        self.role = sandbox.node_role()

    def options(self, **options):
        return {"cluster_name": self.cluster.name, "node_role": self.role, "wait_timeout": TIMEOUT, **options}

    def run(self, name="general", **options):
        return run_module("eks_nodegroup", **self.options(name=name, **options))

    def succeeds(self, name="general", **options):
        return succeeds("eks_nodegroup", **self.options(name=name, **options))

    def fails(self, name="general", **options):
        return fails("eks_nodegroup", **self.options(name=name, **options))

    def refuses(self, name="general", **options):
        self.sandbox.calls.clear()
        result = self.fails(name, **options)
        assert not result["changed"]
        assert not self.sandbox.calls.writes
        return result

    def leaves_alone(self, name="general", **options):
        self.sandbox.calls.clear()
        result = self.succeeds(name, **options)
        assert (result["changed"], result["plan"]) == (False, [])
        assert not self.sandbox.calls.writes
        return result

    def many(self, nodegroups, **options):
        return run_module("eks_nodegroups", **self.options(nodegroups=nodegroups, **options))

    def names(self):
        return self.sandbox.client("eks").list_nodegroups(clusterName=self.cluster.name)["nodegroups"]

    def node_names(self, group="general"):
        return {node["metadata"]["name"] for node in self.cluster.nodes(group)}

    def cordoned(self):
        return {node["metadata"]["name"] for node in self.cluster.nodes() if node["spec"].get("unschedulable")}

    def template(self, *versions):
        """A launch template named `nodes` with these versions, of which the first is the default. Returns its id."""
        ec2 = self.sandbox.client("ec2")
        made = ec2.create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData=versions[0])
        for data in versions[1:]:
            ec2.create_launch_template_version(LaunchTemplateName="nodes", LaunchTemplateData=data)
        return made["LaunchTemplate"]["LaunchTemplateId"]

    def deploy(self, name="web", replicas=1, cpu="10m", strategy=None, **pod_spec):
        template = {"metadata": {"labels": {"app": name}}, "spec": pod(cpu, **pod_spec)}
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": template,
            "strategy": strategy,
        }
        self.apply("apps/v1", "Deployment", name, spec)
        self.cluster.kube.wait_rolled_out("Deployment", name, "default")

    def budget(self, name="web", minimum=1, pods=1):
        spec = {"minAvailable": minimum, "selector": {"matchLabels": {"app": name}}}
        self.apply("policy/v1", "PodDisruptionBudget", name, spec)
        self.await_budget(name, pods)

    def await_budget(self, name, healthy):
        kube = self.cluster.kube
        kube.wait_until(
            lambda: kube.get("PodDisruptionBudget", name, "default")["status"].get("currentHealthy") == healthy
        )

    def apply(self, api_version, kind, name, spec):
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}
        self.cluster.kube.apply(manifest, namespace="default")

    def pods(self, app="web"):
        found = self.cluster.kube.list("Pod", "default", labelSelector=f"app={app}")
        return [each for each in found if "deletionTimestamp" not in each["metadata"]]

    def ready(self, app="web"):
        return sum(map(is_ready, self.pods(app)))


def pod(cpu="10m", **spec):
    return {"containers": [{"name": "main", "image": "web", "resources": {"requests": {"cpu": cpu}}}], **spec}


def codes(result, severity="error"):
    return [finding["code"] for finding in result["findings"] if finding["severity"] == severity]


def warned(result, text):
    return any(text in warning for warning in result["warnings"])


def size(desired, minimum=0, maximum=4):
    return {"min_size": minimum, "max_size": maximum, "desired_size": desired}


def assert_no_trace(cluster):
    """No pod is out of its ReplicaSet, and no node keeps a drain's marks."""
    pods = [each["metadata"] for each in cluster.kube.list("Pod") if "deletionTimestamp" not in each["metadata"]]
    assert [x["name"] for x in pods if not all(owner["controller"] for owner in x.get("ownerReferences", ()))] == []
    for node in cluster.nodes():
        keys = [*node["metadata"]["labels"], *node["metadata"].get("annotations", ()), *node["spec"]]
        assert not [
            x for x in keys if re.search("nodeready.aws/(?!ready-before)|exclude-from|scale-down|unschedulable", x)
        ]

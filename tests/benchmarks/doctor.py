"""The doctor on a large cluster, beside the gate, and on many clusters, beside one."""

import os
import tempfile
import time
from pathlib import Path

from tests.e2e.doctor.objects import service
from tests.e2e.install.helpers import thing
from tests.sandbox import CHARTS

from .bench import row
from .gate import PODS_PER_NODE, gate_task

NODES, SICK = 1000, 500
# As many real control planes would not fit in a machine, so the clusters share a few.
CLUSTERS, CONTROL_PLANES = 100, 4
# Each kind has a schema of about 40 kB, and ten objects. Each Service has 30 endpoints.
KINDS, SERVICES = 200, 500
PLAYBOOK = Path(__file__).parents[2] / "playbooks" / "doctor.yml"


def _sick_workload(number):
    state = ("CrashLoopBackOff", "ImagePullBackOff")[number % 2]
    metadata = {"labels": {"app": f"sick-{number}"}, "annotations": {"sandbox.nodeready/state": state}}
    template = {"metadata": metadata, "spec": {"containers": [{"name": "main", "image": f"sick-{number % 10}"}]}}
    spec = {"replicas": 10, "selector": {"matchLabels": metadata["labels"]}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": f"sick-{number}"}, "spec": spec}


def _custom_kind(number):
    about = {"type": "string", "description": "What this field is for, as a generator of definitions words it. " * 3}
    parts = {f"part{x}": {"type": "object", "properties": {f"field{y}": about for y in range(10)}} for x in range(16)}
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": parts}, "status": status}}
    group, kind = f"group{number // 10}.example.com", f"Thing{number}"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": f"things{number}"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    definition = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"things{number}.{group}", spec=spec)
    body = {"spec": {"part0": {"field0": "x"}}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    return definition, [thing(f"{group}/v1", kind, f"one-{x}", **body) for x in range(10)]


def at_scale(bench, cluster):
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    definitions, objects = zip(*map(_custom_kind, range(KINDS)), strict=True)
    cluster.kube.apply(definitions)
    cluster.kube.apply([each for some in objects for each in some], namespace="default")
    cluster.bulk_load(nodes=NODES, pods_per_node=PODS_PER_NODE)
    selectors = ({"app.kubernetes.io/instance": f"bulk{number:05d}"} for number in range(SERVICES))
    headless = (service(f"shop-{number}", each, clusterIP="None") for number, each in enumerate(selectors))
    cluster.kube.apply(list(headless), namespace="bulk")
    cluster.kube.ensure_namespace("sick")
    cluster.kube.apply([_sick_workload(number) for number in range(SICK // 10)], namespace="sick")
    cluster.wait(
        lambda: sum("BackOff" in str(x["status"]) for x in cluster.kube.list("Pod", "sick")) == SICK, "pods", 600
    )
    time.sleep(NODES / 30)  # The controllers go through all that they have just been given.
    manifests = cluster.helm("template", "app", CHARTS / "web", check=True).stdout
    affected = "doctor.findings | map(attribute='affects') | flatten | length"
    task = {"nodeready.aws.eks_doctor": {"cluster_name": cluster.name}, "register": "doctor"}
    own = bench.median([task | {"failed_when": f"doctor.healthy or {affected} == 0"}])
    gate, plain = bench.median([gate_task(cluster, manifests=manifests)]), bench.median([gate_task(cluster)])
    row(
        f"The doctor on {NODES:,} nodes, {NODES * PODS_PER_NODE:,} pods, {SICK} sick ones, {SERVICES} Services "
        f"and {KINDS} custom kinds, against the gate",
        f"{gate.seconds:.1f} s with manifests, {plain.seconds:.1f} s without",
        f"{own.seconds:.1f} s, {own.seconds / gate.seconds:.1f} times as long, {own.megabytes:.0f} MB",
        "2 times, 250 MB",
        own.seconds < 2 * gate.seconds and own.megabytes < 250,
    )


def _with_nodes(cluster):
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    return cluster


def _grow_fleet(sandbox, first):
    hosts = [first, *(_with_nodes(sandbox.create_cluster(f"bench-{number}")) for number in range(1, CONTROL_PLANES))]
    sandbox.timing.instant()
    for number in range(CONTROL_PLANES, CLUSTERS):
        guest = sandbox.create_cluster(f"bench-{number}", kubernetes=False)
        guest.add_nodegroup("general")
        guest.share_control_plane(hosts[number % CONTROL_PLANES])


def fleet(bench, cluster):
    def examine(clusters):
        load = os.getloadavg()[0]
        run = bench.median(PLAYBOOK, "-i", source)
        # A cluster is healthy only if every check was made.
        assert run.output.count(" is healthy") == clusters, run.output[-3000:]
        return run, f"{run.seconds:.1f} s ({run.cpu_seconds:.1f} s of CPU, load {load:.1f} before)"

    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "fleet.eks.yml"
        source.write_text("plugin: nodeready.aws.eks\n")
        _with_nodes(cluster)
        one, of_one = examine(1)
        _grow_fleet(bench.sandbox, cluster)
        many, of_many = examine(CLUSTERS)
    ratio = many.seconds / one.seconds
    work = f"The doctor on {CLUSTERS} clusters, against one"
    row(work, of_one, f"{of_many}, {ratio:.1f} times as long", "12 times", ratio <= 12)

"""The gate, beside kubernetes.core."""

import contextlib
import gc
import http.client
import time

from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kubeconfig.connect import connect_kubeconfig
from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.pod_fields import read_pod_fields
from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.pods import RunningPodParser
from tests.sandbox import CHARTS, wait_until

from .bench import row
from .nodegroups import OFFSETS

SIZES = (100, 300, 1000)
PODS_PER_NODE = 30


def gate_task(cluster, **options):
    return {"nodeready.aws.eks_cluster_ready": {"cluster_name": cluster.name, **options}, "register": "gate"}


def peer_list(kubeconfig, kind, **options):
    return {"kubernetes.core.k8s_info": {"kubeconfig": str(kubeconfig), "kind": kind, **options}}


def kubernetes_delay(bench, cluster):
    cluster.add_nodegroup("general", size=1)
    cluster.wait_for_dns()
    node, proxy = cluster.nodes()[0]["metadata"]["name"], cluster.fault_proxy()
    peer = peer_list(proxy.kubeconfig, "Node", wait=True, wait_condition={"type": "Ready", "status": "True"})
    delays, rate = {"peer": [], "own": []}, 0
    for who, task in (("peer", peer), ("own", gate_task(cluster))):
        for offset in OFFSETS:
            cluster.set_node(node, ready=False)
            wait_until(lambda: cluster.nodes()[0]["spec"].get("taints"))
            proxy.requests.clear()
            moments = []

            def heal(offset=offset, moments=moments):
                wait_until(lambda: any(each.path.startswith("/api/v1/nodes") for each in proxy.requests))
                time.sleep(offset)
                cluster.set_node(node)
                wait_until(lambda: not cluster.nodes()[0]["spec"].get("taints"), interval=0.02)
                moments.append(time.monotonic())

            ended = bench.run([task], meanwhile=heal).ended
            delays[who].append(ended - moments[0])
            rate = len(proxy.requests) / (ended - proxy.requests[0].time)
    ours = max(delays["own"])
    text = f"up to {ours:.1f} s, at {rate:.0f} requests/s"
    row("Delay from Ready in Kubernetes to return", f"up to {max(delays['peer']):.1f} s", text, "2 s", ours <= 2)


def raw_list(cluster):
    """Seconds to fetch all pods from the API server's cache, and throw the bytes away."""
    kube, started = cluster.kube, time.monotonic()
    connection = http.client.HTTPSConnection(kube.url.removeprefix("https://"), context=kube.tls)
    with contextlib.closing(connection):
        connection.request("GET", "/api/v1/pods?resourceVersion=0", headers={"Authorization": f"Bearer {kube.token}"})
        response = connection.getresponse()
        assert response.status == 200
        while response.read(1 << 20):
            pass
    return time.monotonic() - started


def _compare_readers(bench, cluster):
    kube, path = connect_kubeconfig(str(cluster.kubeconfig), None, Deadline(600)), "/api/v1/pods"
    gc.set_threshold(100_000)  # As in a task.

    def timed(read):
        started = time.monotonic()
        read()
        return time.monotonic() - started

    plain, packed = bench.side_by_side(
        lambda: timed(lambda: kube.cached_items(path, RunningPodParser())),
        lambda: timed(lambda: kube.cached_fields(path, read_pod_fields, RunningPodParser())),
    )
    text = f"{packed:.1f} s, {plain / packed:.1f}x"
    row("Reading those pods as protobuf, against JSON", f"{plain:.1f} s", text, "faster", packed < plain)


def at_scale(bench, cluster, nodes):
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    cluster.bulk_load(nodes=nodes, pods_per_node=PODS_PER_NODE)
    time.sleep(nodes / 30)  # The controllers go through all that they have just been given.
    settings = ("--set", "replicas=20", "--set", "resources.requests.cpu=100m")
    manifests = cluster.helm("template", "app", CHARTS / "web", *settings, check=True).stdout
    judged = [gate_task(cluster, manifests=manifests) | {"failed_when": "not gate.verified"}]
    megabytes = bench.run(judged).megabytes
    if nodes == max(SIZES):
        raw, own = bench.side_by_side(lambda: raw_list(cluster), lambda: bench.run(judged).seconds)
        text, met = (
            f"{own:.1f} s, {own / raw:.2f} times as long, {megabytes:.0f} MB",
            own <= 1.5 * raw and megabytes < 100,
        )
        row(
            "Gate with manifests at 1,000 nodes, against one raw list of the pods",
            f"{raw:.1f} s",
            text,
            "1.5 times, 100 MB",
            met,
        )
        _compare_readers(bench, cluster)
    if bench.quick:
        return
    ours, plain = bench.median(judged), bench.median([gate_task(cluster)])
    peer = bench.run([peer_list(cluster.kubeconfig, "Node"), peer_list(cluster.kubeconfig, "Pod")])
    ratio, size = peer.seconds / ours.seconds, f"{nodes:,} nodes and {nodes * PODS_PER_NODE:,} pods"
    largest = nodes == max(SIZES)
    row(
        f"Gate with manifests, {size}",
        f"{peer.seconds:.1f} s and {peer.megabytes:.0f} MB, only to list them",
        f"{ours.seconds:.1f} s, {ratio:.1f}x, {ours.megabytes:.0f} MB ({plain.seconds:.1f} s without manifests)",
        "10x, 250 MB" if largest else "250 MB",
        ours.megabytes < 250 and (ratio >= 10 or not largest),
    )

"""Replacing ten nodes that run twenty slow apps of one replica, beside kubectl drain and EKS's own roll."""

import time

from tests.sandbox import wait_until
from tests.support.availability import Availability, app, install

from .bench import row

NODES, APPS, START_SECONDS, BOOT_SECONDS = 10, 20, 8, 10
SIZES = {"minSize": 1, "maxSize": NODES, "desiredSize": NODES}


def ten_nodes(bench, cluster):
    sandbox, kube, eks = bench.sandbox, cluster.kube, bench.sandbox.client("eks")
    cluster.add_nodegroup("first", NODES, scalingConfig=SIZES)
    cluster.wait_for_dns()
    with install(
        kube, [each for number in range(APPS) for each in app(f"app-{number}", start=START_SECONDS, cpu="400m")]
    ):
        sandbox.timing.node_boot, sandbox.timing.drain_timeout = BOOT_SECONDS, 60

    def measure(replace):
        """The seconds until the nodes are replaced and every app serves, and those for which apps did not."""
        started = time.monotonic()
        with Availability(kube) as seen:
            replace(lambda: wait_until(lambda: all(seen.ready[name] for name in seen.before), 120))
        return time.monotonic() - started, sum(
            seconds for name, seconds in seen.down.items() if name.startswith("app-")
        )

    def by_kubectl(old, new, careful):
        def replace(all_serve):
            cluster.add_nodegroup(new, NODES, scalingConfig=SIZES)
            names = [each["metadata"]["name"] for each in cluster.nodes(old)]
            cluster.kubectl("cordon", *names, check=True)
            for name in names:
                cluster.kubectl("drain", name, "--ignore-daemonsets", "--delete-emptydir-data", check=True)
                if careful:
                    all_serve()
            all_serve()
            eks.delete_nodegroup(clusterName=cluster.name, nodegroupName=old)
            wait_until(lambda: old not in eks.list_nodegroups(clusterName=cluster.name)["nodegroups"], 120)

        return replace

    def by_eks(all_serve):
        sandbox.publish_images()
        eks.update_nodegroup_version(clusterName=cluster.name, nodegroupName="third")
        wait_until(lambda: cluster.nodegroup("third")["status"] == "ACTIVE", 600)
        all_serve()

    def by_blue_green(all_serve):
        sandbox.publish_images()
        group = {"cluster_name": cluster.name, "name": "third", "release_version": "latest", "roll": "blue_green"}
        bench.run([{"nodeready.aws.eks_nodegroup": group}])
        all_serve()

    peers = {
        "`kubectl drain`, waiting for the apps after each node": measure(by_kubectl("first", "second", True)),
        "`kubectl drain`, not waiting": measure(by_kubectl("second", "third", False)),
        "the sandbox's EKS roll": measure(by_eks),
    }
    seconds, down = measure(by_blue_green)
    for name, (their_seconds, their_down) in peers.items():
        row(f"Seconds with no endpoint, against {name}", f"{their_down:.0f} s", f"{down:.0f} s", "0", down == 0)
        ratio = their_seconds / seconds
        row("Replacing those ten nodes", f"{their_seconds:.0f} s", f"{seconds:.0f} s, {ratio:.1f}x", "2x", ratio >= 2)

"""Boots the guest, and joins it to a cluster of the sandbox. Its network leads only to given ports on loopback."""

import contextlib
import functools
import io
import tarfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.sandbox.kube.client import is_ready
from tests.sandbox.kube.kubelet import IGNORED_LABEL
from tests.sandbox.kube.logs import KUBELET_PORT
from tests.sandbox.loopback import HOST, free_port
from tests.sandbox.processes import Workspace

from . import guest

NAME = "real"
_HOST_ALIAS = "10.0.2.100"
# With a thread for each of its processors, the guest has been seen to lock up. But one is too slow for all cases.
_MOST_FOR_ONE_THREAD = 10
_ELSEWHERE = {"key": IGNORED_LABEL, "operator": "DoesNotExist"}
_SPARING_THE_EMULATOR = (
    "mitigations=off norandmaps tsc=reliable init_on_alloc=0 transparent_hugepage=never audit=0 apparmor=0"
)


@functools.cache
def busybox_layer():
    """An image's one layer: busybox, with a link for each of its commands that the cases use."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as layer:
        layer.add(guest.packages() / "bin/busybox", "bin/busybox")
        for name in ("sh", "sleep"):
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            layer.addfile(link)
    return content.getvalue()


@contextlib.contextmanager
def real_node(cluster, registry, cases, hosts=()):
    """Yield once the node `real` is Ready for so many `cases`. It can pull from `registry` and the loopback `hosts`."""
    _keep_daemons_away(cluster)
    pause = registry.push("pause:1", "amd64", layer=busybox_layer(), config={"Cmd": ["/bin/sleep", "2147483647"]})
    ports = [urlsplit(cluster.plane.url).port, *(urlsplit(f"//{each}").port for each in (registry.host, *hosts))]
    settings = {"NODE": NAME, "PORTS": " ".join(map(str, ports)), "HOST_ALIAS": _HOST_ALIAS}
    kubeconfig = Path(cluster.kubeconfig_for(f"system:node:{NAME}", ["system:masters"])).read_text()
    with contextlib.closing(Workspace()) as workspace:
        settings["LABELS"] = f"{IGNORED_LABEL}=real"
        initramfs = guest.write_initramfs(workspace.directory, settings, kubeconfig, pause)
        cluster.real_kubelets[NAME] = port = free_port()
        qemu = workspace.start(
            str(guest.packages() / "usr/bin/qemu-system-x86_64"),
            _qemu_arguments(initramfs, ports, port, "single" if cases <= _MOST_FOR_ONE_THREAD else "multi"),
            env=guest.library_environment(),
        )

        def takes_pods():
            node = cluster.kube.find("Node", NAME)
            return node and is_ready(node) and not node["spec"].get("taints")

        qemu.wait_healthy(takes_pods, timeout=300)
        yield qemu


def _keep_daemons_away(cluster):
    """Their images are public ones, which the guest cannot reach."""
    for daemons in cluster.kube.list("DaemonSet", "kube-system"):
        affinity = daemons["spec"]["template"]["spec"].get("affinity", {}).get("nodeAffinity", {})
        required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {"nodeSelectorTerms": [{}]})
        for term in required["nodeSelectorTerms"]:
            term["matchExpressions"] = [*term.get("matchExpressions", ()), _ELSEWHERE]
        patch = {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}}
        cluster.kube.patch(daemons, {"spec": {"template": {"spec": patch}}})
    cluster.wait_for_dns()


def _qemu_arguments(initramfs, ports, kubelet_port, threads):
    busybox = guest.packages() / "bin/busybox"
    # With a command, each connection is forwarded anew.
    ways_out = [f"guestfwd=tcp:{_HOST_ALIAS}:{port}-cmd:{busybox} nc {HOST} {port}" for port in ports]
    way_in = f"hostfwd=tcp:{HOST}:{kubelet_port}-:{KUBELET_PORT}"
    return [
        *("-accel", f"tcg,thread={threads},tb-size=1024", "-cpu", "qemu64", "-smp", "2", "-m", "4G"),
        *("-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *(word for each in ("seabios", "qemu") for word in ("-L", str(guest.packages() / "usr/share" / each))),
        *("-kernel", str(guest.kernel()), "-initrd", str(initramfs)),
        *("-append", f"console=ttyS0 quiet panic=-1 {_SPARING_THE_EMULATOR}"),
        *("-netdev", ",".join(["user", "id=net", "restrict=on", "ipv6=off", way_in, *ways_out])),
        *("-device", "virtio-net-pci,netdev=net,romfile="),
    ]

"""The files of the guest: a kernel, and an initramfs with the kubelet, containerd and runc."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.sandbox.processes import find_program
from tests.sandbox.waiting import SandboxError

_PROGRAMS = ("bin/busybox", "usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/sbin/runc")
_MODULES = ("drivers/virtio/*", "drivers/net/*.ko", "net/core/failover.ko", "fs/overlayfs/*")
_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.88.0.0/16"}}],
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "clusterDNS": ["172.20.0.10"],
    "maxPods": 250,
    # As on EKS.
    "serializeImagePulls": False,
    # The guest has neither iptables nor a disk.
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    # Many cases start at once.
    "registryPullQPS": 0,
}
_CONTAINERD = """
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
"""


def packages():
    """The folder into which scripts/with-guest has unpacked Debian's packages."""
    if "NODEREADY_GUEST" not in os.environ:
        raise SandboxError("The real node needs qemu and a kernel: run the command through scripts/with-guest.")
    return Path(os.environ["NODEREADY_GUEST"])


def library_environment():
    """The variables with which the unpacked programs find their libraries."""
    libraries = [packages() / each / "x86_64-linux-gnu" for each in ("usr/lib", "lib")]
    return {"LD_LIBRARY_PATH": ":".join(map(str, libraries)), "QEMU_MODULE_DIR": str(libraries[0] / "qemu")}


def kernel():
    return next(packages().glob("boot/vmlinuz-*"))


def write_initramfs(folder, settings, kubeconfig, pause):
    """Return the archive's path. `settings` become variables of init.sh, and `pause` is the sandboxes' image."""
    tree = folder / "tree"

    def place(path):
        (target := tree / path).parent.mkdir(parents=True, exist_ok=True)
        return target

    programs = {f"bin/{Path(each).name}": packages() / each for each in _PROGRAMS}
    programs |= {f"opt/cni/bin/{each}": packages() / "usr/lib/cni" / each for each in ("ptp", "host-local", "loopback")}
    programs["bin/kubelet"] = find_program("kubelet")
    for path, program in programs.items():
        shutil.copy(program, place(path))
        linked = subprocess.run(
            ["ldd", program], capture_output=True, text=True, env=os.environ | library_environment()
        )
        for library in re.findall(r"(/\S+) \(0x", linked.stdout):
            shutil.copy(library, place(f"{'lib64' if 'ld-linux' in library else 'lib'}/{Path(library).name}"))
    for module in (each for pattern in _MODULES for each in packages().glob(f"lib/modules/*/kernel/{pattern}")):
        shutil.copy(module, place(module.relative_to(packages())))
    files = {
        "init": "#!/bin/busybox sh\n" + Path(__file__).with_name("init.sh").read_text(),
        "settings": "".join(f"{name}='{value}'\n" for name, value in settings.items()),
        "etc/passwd": "root:x:0:0::/:/bin/sh\n",
        "etc/kubeconfig": kubeconfig,
        "etc/kubelet.json": json.dumps(_KUBELET),
        "etc/containerd.toml": _CONTAINERD.format(pause=pause),
        "etc/cni/net.d/pods.conflist": json.dumps(_NETWORK),
    }
    for path, text in files.items():
        place(path).write_text(text)
    (tree / "init").chmod(0o755)
    names = "\n".join(str(each.relative_to(tree)) for each in sorted(tree.rglob("*")))
    with (folder / "initramfs").open("wb") as archive:
        pack = [packages() / "bin/busybox", "cpio", "-o", "-H", "newc", "-R", "0:0"]
        subprocess.run(pack, input=names.encode(), stdout=archive, cwd=tree, check=True)
    shutil.rmtree(tree)
    return folder / "initramfs"

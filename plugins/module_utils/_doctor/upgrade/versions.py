"""Whether the nodes suit the version to come."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import counted, join_names
from ..._core.values import JsonView, minor
from ..._health.checks.nodes import group_ref
from ..._kube.records import Node

CODES = {
    "upgrade_skips_version": """
        A warning: `upgrade_to` is more than one minor ahead, and a control plane moves one at a time. EKS's insights
        are those of the next.
    """,
    "kubelet_too_old": "Nodes would be more than three minors behind the new control plane, which is not supported.",
}
_MOST_MINORS_BEHIND = 3
_FIRST_WITHOUT_AL2 = (1, 33)


def next_minor(version: str) -> str:
    """Return the version after this one."""
    return f"{minor(version)[0]}.{minor(version)[1] + 1}"


def check_steps(ref: str, current: str, target: str) -> Iterator[Finding]:
    """Warn of an upgrade that takes more than one step."""
    if (steps := minor(target)[1] - minor(current)[1]) > 1:
        message = f"It runs {current}, so it takes {steps} upgrades to reach {target}."
        yield Finding("upgrade_skips_version", WARNING, ref, message, f"Go to {next_minor(current)} first.", PERMANENT)


def check_kubelets(nodes: Iterable[Node], ref: str, version: str) -> Iterator[Finding]:
    """Report, by group, the nodes that a control plane of this version would leave too far behind."""
    behind = defaultdict(list)
    for node in nodes:
        if node.version and minor(version)[1] - minor(node.version)[1] > _MOST_MINORS_BEHIND:
            behind[node.group].append(node)
    for group, old in behind.items():
        runs = join_names(node.version for node in old)
        message = (
            f"With {runs}, {counted(len(old), 'node')} ({join_names(x.name for x in old)}) cannot stay under {version}."
        )
        remedy = "Replace them with nodes of the control plane's present version first."
        yield Finding("kubelet_too_old", ERROR, group_ref(group) if group else ref, message, remedy, PERMANENT)


def check_images(groups: Mapping[str, JsonView], target: str) -> Iterator[Finding]:
    """Report the groups for whose operating system the version has no image."""
    for name, group in groups.items() if minor(target) >= _FIRST_WITHOUT_AL2 else ():
        if group.get("amiType", "").startswith("AL2_"):
            message = f"It runs Amazon Linux 2, which has no image for Kubernetes {target}."
            remedy = "Give it an AL2023 or Bottlerocket ami_type first, with on_immutable_change: replace."
            yield Finding("ami_unsupported", ERROR, group_ref(name), message, remedy, PERMANENT)

"""Labels that EKS accepts but the kubelet will not start with. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._readiness.findings import ERROR, PERMANENT, Finding

_RESERVED_DOMAINS = ("kubernetes.io", "k8s.io")
_OPEN_DOMAINS = ("node.kubernetes.io", "kubelet.kubernetes.io")
_OPEN_KEYS = frozenset(
    {
        "beta.kubernetes.io/arch",
        "beta.kubernetes.io/instance-type",
        "beta.kubernetes.io/os",
        "failure-domain.beta.kubernetes.io/region",
        "failure-domain.beta.kubernetes.io/zone",
        "kubernetes.io/arch",
        "kubernetes.io/hostname",
        "kubernetes.io/os",
        "topology.kubernetes.io/region",
        "topology.kubernetes.io/zone",
    }
)


def check_labels(keys: Iterable[str]) -> Iterator[Finding]:
    for key in keys:
        domain, _slash, name = key.rpartition("/")
        if _under(domain, _RESERVED_DOMAINS) and not _under(domain, _OPEN_DOMAINS) and key not in _OPEN_KEYS:
            yield Finding(
                "label_refused",
                ERROR,
                f"Label/{key}",
                f"The kubelet refuses to start with the label {key}, so no new node would join.",
                f"Use a key outside kubernetes.io and k8s.io, or node.kubernetes.io/{name}.",
                PERMANENT,
            )


def _under(domain: str, parents: tuple[str, ...]) -> bool:
    return any(domain == parent or domain.endswith(f".{parent}") for parent in parents)

"""ResourceQuotas, and what a pod takes of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._core.values import JsonView
from .._kube.selectors import Requirement
from .demands import POD_SLOTS, limits, requests
from .quantities import amount, spell
from .terms import NOTHING, pod_terms


@dataclass(frozen=True)
class Quota:
    """A ResourceQuota, with its amounts in whole units."""

    namespace: str
    name: str
    hard: Mapping[str, int]
    used: Mapping[str, int]
    scopes: tuple[Requirement, ...]
    # False for one that the install creates, so that no dry-run has met it.
    live: bool

    @classmethod
    def parse(cls, namespace: str, raw: JsonView, live: JsonView | None) -> Quota:
        """Read the limits and scopes from `raw`, and the usage from `live`, which is None for a new quota."""
        spec = raw.get("spec", {})
        scopes = [Requirement(name, "Exists") for name in spec.get("scopes") or ()]
        for each in (spec.get("scopeSelector") or {}).get("matchExpressions") or ():
            scopes.append(Requirement(each["scopeName"], each["operator"], tuple(each.get("values") or ())))
        hard, used = (
            {name: amount(name, value) for name, value in amounts.items()}
            for amounts in (spec.get("hard") or {}, (live or {}).get("status", {}).get("used") or {})
        )
        return cls(namespace, raw["metadata"]["name"], hard, used, tuple(scopes), live is not None)

    @property
    def ref(self) -> str:
        """Return 'ResourceQuota/NAMESPACE/NAME', for messages."""
        return f"ResourceQuota/{self.namespace}/{self.name}"

    def covers(self, pod: JsonView) -> bool:
        """Return whether the pod is within all of the quota's scopes."""
        return not self.scopes or all(scope.matches(_scopes_of(pod)) for scope in self.scopes)

    def excess(self, added: Mapping[str, int]) -> str:
        """Describe each resource that would go over its limit with `added`. Return '' if none would."""
        return "; ".join(
            f"{spell(name, added[name])} more {name}, with {spell(name, used)} of {spell(name, hard)} used"
            for name, hard in sorted(self.hard.items())
            if added.get(name, 0) > 0 and (used := self.used.get(name, 0)) + added[name] > hard
        )


def pod_usage(pod: JsonView) -> dict[str, int]:
    """Return what a quota counts for one pod."""
    asked = {name: units for name, units in requests(pod).items() if name != POD_SLOTS}
    return {
        "pods": 1,
        "count/pods": 1,
        **asked,
        **{f"requests.{name}": units for name, units in asked.items()},
        **{f"limits.{name}": units for name, units in limits(pod).items()},
    }


def _scopes_of(pod: JsonView) -> dict[str, str]:
    """Return the pod's quota scopes as labels, so that a scope selector can be matched like a label selector."""
    spec = pod["spec"]
    sized = {"cpu", "memory"} & {*requests(pod), *limits(pod)}
    scopes = {
        "NotBestEffort" if sized else "BestEffort": "",
        "Terminating" if "activeDeadlineSeconds" in spec else "NotTerminating": "",
    }
    if spec.get("priorityClassName"):
        scopes["PriorityClass"] = spec["priorityClassName"]
    terms = [term for kind in ("podAffinity", "podAntiAffinity") for term in pod_terms(spec, kind, "", {})]
    if any(term.namespaces != {""} or term.namespace_selector != NOTHING for term in terms):
        scopes["CrossNamespacePodAffinity"] = ""
    return scopes

"""The last words of a run of the role. Pure."""

from __future__ import annotations

from .._core.values import JsonView


def summary(planned: JsonView, results: JsonView) -> list[str]:
    """Return lines from the results of eks_plan and of the role's tasks, by name. One that did not run has none."""
    ran = {name: result for name, result in results.items() if name in planned["steps"] and not result.get("skipped")}
    if planned["check_mode"]:
        return [*_predicted(planned, ran), *planned["behind"]]
    return [*_done(planned, ran), *planned["behind"], *planned["unlisted"]]


def _predicted(planned: JsonView, ran: JsonView) -> list[str]:
    return [*planned["changes"], *ran.get("releases", {}).get("changes", ())] or ["Nothing."]


def _done(planned: JsonView, ran: JsonView) -> list[str]:
    nodes, verdict = "not counted", "no, the gate did not run"
    if gate := ran.get("gate"):
        verdict = "yes" if gate["verified"] else f"no. {gate['msg']}"
        if all(finding["code"] != "access_limited" for finding in gate["findings"]):
            nodes = f"{gate['nodes']['ready']} of {gate['nodes']['total']} Ready"
    version = ran["cluster"]["version"] if "cluster" in ran else planned.get("current_version")
    version = f"{version}, but not on all nodes" if planned["behind"] else version
    return [
        f"Cluster {planned['name']} in {planned['region']} of account {planned['account']}: Kubernetes {version}",
        f"Nodes: {nodes}",
        f"Kubeconfig: {ran['kubeconfig']['path'] if 'kubeconfig' in ran else 'none was written'}",
        f"Verified: {verdict}",
    ]

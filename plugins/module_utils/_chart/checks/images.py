"""Whether the nodes can pull and run the images of the install's new pods. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import join_names, one_line
from ..._health.checks.nodes import ARCHITECTURE_LABEL
from ..._registry.answers import ImageAnswer, ImageConfig, Verdict
from ..context import ChartContext
from ..dry_runs import DryRunResults, may_be_mutated
from ..manifests import mapping_at
from ..references import containers_of
from .rollout import Rollout

CODES = {
    "image_missing": "With `check_images`: the registry has no such repository, tag or digest.",
    "image_denied": """
        With `check_images`: the registry gives the image neither to the pod's pull secrets nor to anyone without one.
        Many registries answer the same for a repository that does not exist. Ignore this if the nodes have a login or a
        mirror of their own.
    """,
    "image_platform_missing": """
        With `check_images`: a node that the pod can land on has an architecture or operating system that the image is
        not built for. The scheduler does not look at that.
    """,
    "image_unchecked": """
        A warning, with `check_images`: the registry cannot be reached from here, limits the rate, or gave no certain
        answer. The nodes may well reach it. Or a webhook may replace the image, and the caller may not try a pod.
    """,
}


def image_findings(context: ChartContext, rollouts: Sequence[Rollout], results: DryRunResults) -> Iterator[Finding]:
    """Yield at most one finding for each image."""
    answers = {dry_run.obj: reply.images for dry_run, reply in results if reply and dry_run.template}
    unseen = {
        x.obj for x, reply in results if x.template and reply and not reply.admitted and may_be_mutated(context, x)
    }
    for rollout in (each for each in rollouts if each.new_pods):
        allows = rollout.pod_request().placement.allows
        labels = (node.labels for node in context.snapshot.nodes if node.ready and allows(node))
        platforms = {
            f"{each.get('kubernetes.io/os', 'linux')}/{each[ARCHITECTURE_LABEL]}"
            for each in labels
            if ARCHITECTURE_LABEL in each
        }
        for name, answer in answers.get(rollout.obj, {}).items():
            finding = _judge(f"Image/{name}", answer, rollout.obj.ref, platforms)
            finding = finding or _ruled_out(rollout, name, answer.config)
            if finding and finding.severity == ERROR and rollout.obj in unseen:
                message = f"{finding.message} But a webhook may change its pods, and no dry-run has shown how."
                finding = Finding("image_unchecked", WARNING, f"Image/{name}", message, finding.remedy, undecided=True)
            yield from filter(None, [finding])


def _ruled_out(rollout: Rollout, image: str, config: ImageConfig | None) -> Finding | None:
    """Return what the kubelet will refuse of a container, once it has read the image's config."""
    spec = (rollout.pod or rollout.template.pod)["spec"]
    for container in (each for each in containers_of(spec) if config and each.get("image") == image):
        security = {**mapping_at(spec, "securityContext"), **mapping_at(container, "securityContext")}
        user, remedy = config.user if config else "", "Set runAsUser to a number other than 0."
        if security.get("runAsNonRoot") and "runAsUser" not in security and not (user.isdecimal() and int(user)):
            who = (
                "root" if user in ("", "0", "root") else f"{one_line(user, 80)}, a name, which the kubelet cannot check"
            )
            message = f"has runAsNonRoot: true, but the user of its image {image} is {who}."
        elif config and not (config.has_command or container.get("command") or container.get("args")):
            message, remedy = f"has no command, and nor has its image {image}.", "Give the container a command."
        else:
            continue
        message = f"Container {container.get('name')} {message}"
        return Finding("pod_cannot_start", ERROR, rollout.obj.ref, message, remedy, PERMANENT)
    return None


def _judge(ref: str, answer: ImageAnswer, user: str, platforms: set[str]) -> Finding | None:
    if answer.verdict is Verdict.MISSING:
        message = f"{user} cannot pull it: the registry says that {answer.reason}."
        return Finding(
            "image_missing", ERROR, ref, message, "Correct the image in the chart's values, or push it.", PERMANENT
        )
    if answer.verdict is Verdict.DENIED:
        remedy = "Check the repository's name. If it is private, give the pod an imagePullSecret that opens it."
        return Finding("image_denied", ERROR, ref, f"{user} cannot pull it: {answer.reason}.", remedy, PERMANENT)
    if answer.verdict is Verdict.UNKNOWN:
        message = f"Its registry was asked, but {answer.reason}."
        remedy = "If the nodes can pull it, ignore this code or set check_images: false."
        return Finding("image_unchecked", WARNING, ref, message, remedy, undecided=True)
    if not (lacking := platforms - answer.platforms):
        return None
    message = f"It is built for {join_names(answer.platforms, 6)}, but {user} can land on {join_names(lacking)} nodes."
    usable = sorted(each.partition("/")[2] for each in platforms & answer.platforms)
    remedy = (
        f"Give the chart the node selector {ARCHITECTURE_LABEL}: {usable[0]}."
        if usable
        else "Add nodes that suit it, or use another image."
    )
    return Finding("image_platform_missing", ERROR, ref, message, remedy, PERMANENT, subjects=(user,))

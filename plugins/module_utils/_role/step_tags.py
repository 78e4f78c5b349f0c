"""The Ansible tags of the role's steps, and which steps a run leaves out by them. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from .._core.text import join_names
from .step import IAM
from .steps.order import STEPS

TAGS = tuple(dict.fromkeys(step.tag for step in STEPS))


def skipped_tags(run: Iterable[str], skip: Iterable[str], inherited: Iterable[str]) -> list[str]:
    """Return the tags whose steps --tags and --skip-tags leave out. `inherited` are those of the plan's task.

    A plan that runs although no step's tag is chosen does so through a tag of the whole role.
    """
    chosen, unwanted = set(run), set(skip)
    whole = {"all", "tagged", *inherited} & chosen - {"always", "untagged"} or not chosen & {*TAGS, "untagged"}
    return [tag for tag in TAGS if tag in unwanted or not (whole or tag in chosen)]


def unmet_needs(skipped: Collection[str], changes: Mapping[str, list[str]], *, settled: bool) -> Iterator[str]:
    """Yield a sentence for each step that is left out, and has to make what the chosen steps may fail without.

    `changes` are by tag. `settled` is whether the cluster exists, and at the wanted version.
    """
    for tag in (IAM,) if settled else TAGS:
        chosen = (step.tag for step in STEPS if tag in step.needs and step.tag not in skipped)
        later = [each for each in chosen if not settled or changes.get(each)]
        if tag in skipped and changes.get(tag) and later:
            yield f"The tags leave out {tag}, which has yet to make what {join_names(later, 3)} may need. Add that tag."

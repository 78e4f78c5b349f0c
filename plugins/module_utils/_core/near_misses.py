"""Variables whose names are nearly those that a playbook or the role reads. Pure."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher

from .findings import ERROR, PERMANENT, Finding
from .text import nearest

CODES = {
    "variable_misspelt": """
        A variable is not read, but its name is close to one that is, so the run would not do what was meant. If the
        variable is your own, ignore this code with its name as the `object`.
    """,
}

_PREFIX = re.compile(r"(?i)eks[-_]*|(?:ek[a-z]?|[rw]?ks|esk|kes|ekss|eeks|ekks)_")
# From this length, a name may have two slips of the keyboard.
_LONG = 12
# Words that people add to a name, as in eks_cluster_version and eks_subnet_ids.
_FILLERS = frozenset({"aws", "cluster", "enable", "enabled", "id", "ids", "k8s", "kubernetes", "managed"})


def _meant(name: str, meanings: Mapping[str, str], *, alone: bool) -> str | None:
    if not (prefix := _PREFIX.match(name)):
        return meanings.get(name.removeprefix("aws_")) if alone else None
    rest = name[prefix.end() :].lower().replace("-", "_")
    bare = "_".join(word for word in rest.split("_") if word not in _FILLERS)
    for typed in (bare, rest):
        if (near := nearest(typed, meanings)) and _slips(typed, near) <= (2 if len(near) >= _LONG else 1):
            return meanings[near]
    # A word has another ending, or one at either end is left out, as in eks_timeout.
    for each, variable in meanings.items():
        if _stems(rest) in (stems := _stems(each), stems[1:], stems[:-1]):
            return variable
    return None


def _stems(name: str) -> list[str]:
    return [word[:5] for word in name.split("_")]


def _slips(typed: str, meant: str) -> int:
    """Count the letters that are missing, wrong or too many. Two that are swapped count as one."""
    common = sum(block.size for block in SequenceMatcher(None, typed, meant).get_matching_blocks())
    return max(len(typed), len(meant)) - common


def near_misses(
    unknown: Iterable[str], meanings: Mapping[str, str], stated: Collection[str], *, alone: bool
) -> Iterator[Finding]:
    """Yield an error for each unknown name that is close to a variable. `meanings` has those by name, less eks_.

    In a playbook that runs `alone`, such a name without eks_ is a slip too, as in `-e state=absent`.
    Beside a variable that is `stated`, only a slip of the keyboard counts, as in `-e eks_stat=absent` over a file.
    """
    for name in sorted(unknown):
        meant = _meant(name, meanings, alone=alone)
        if meant and (meant not in stated or _is_slip(name, meant)):
            yield Finding(
                "variable_misspelt",
                ERROR,
                f"Variable/{name}",
                f"It is not read. Did you mean {meant}?",
                f"Correct its name. If it is your own, add {{code: variable_misspelt, object: {name}}} to eks_ignore.",
                PERMANENT,
            )


def _is_slip(name: str, meant: str) -> bool:
    return abs(len(name) - len(meant)) <= 1

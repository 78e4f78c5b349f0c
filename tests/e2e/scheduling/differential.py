"""Compares the scheduling verdict with kube-scheduler's, over seeded cases. See docs/maintainers/measurements.md."""

import argparse
import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.fit import FITS, UNDECIDED
from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.rules import Rule
from tests.support.scheduling_cases import Case

from .oracle import all_placed, control_plane

_BATCH = 50


@dataclass
class Score:
    # By (our verdict, whether the scheduler placed every pod).
    outcomes: Counter = field(default_factory=Counter)
    disagreements: list = field(default_factory=list)
    doubts: Counter = field(default_factory=Counter)
    # In how many cases that cannot fit each rule refused a node.
    rules: Counter = field(default_factory=Counter)

    def add(self, case, placed):
        fit = case.judge()
        self.outcomes[fit.verdict, placed] += 1
        self.rules.update({reason.rule for shortfall in fit.shortfalls for reason in shortfall.reasons})
        if fit.verdict == UNDECIDED:
            self.doubts[fit.doubts[0].cause] += 1
        elif (fit.verdict == FITS) != placed:
            self.disagreements.append(case.seed)

    @property
    def rules_missed(self):
        return set(get_args(Rule)) - set(self.rules)

    def __str__(self):
        lines = [
            f"{count:5} {verdict}; the scheduler placed {'every pod' if placed else 'not every pod'}"
            for (verdict, placed), count in sorted(self.outcomes.items())
        ]
        lines.append(f"Disagreements: {len(self.disagreements)} of {self.outcomes.total()} {self.disagreements or ''}")
        lines.append(f"Undecided: {self.doubts.total() / self.outcomes.total():.1%} {dict(self.doubts)}")
        lines.append(f"Cases in which each rule refused a node: {dict(self.rules.most_common())}")
        return "\n".join(lines)


def compare(cases):
    score = Score()
    with control_plane() as plane:
        for first in range(0, len(cases), _BATCH):
            batch = cases[first : first + _BATCH]
            placed = all_placed(plane, batch)
            for case in batch:
                score.add(case, placed[case.name])
    return score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--cases", type=int, default=1000, help="how many of each sort")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.cases)
    disagreements = 0
    for title, motley in (("Node groups", False), ("Motley nodes", True)):
        score = compare([Case(seed, motley) for seed in seeds])
        print(f"{title}\n{score}\n", flush=True)
        disagreements += len(score.disagreements)
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())

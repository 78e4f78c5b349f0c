"""A slice of `make differential`."""

from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.fit import CANNOT_FIT, FITS
from tests.support.scheduling_cases import Case

from .differential import compare


def test_the_verdict_agrees_with_the_real_scheduler():
    score = compare(
        [Case(seed, motley) for first, motley in ((0, False), (100, True)) for seed in range(first, first + 75)]
    )
    assert not score.disagreements, str(score)
    assert not score.rules_missed, str(score)
    assert min(score.outcomes[FITS, True], score.outcomes[CANNOT_FIT, False]) >= 50, str(score)

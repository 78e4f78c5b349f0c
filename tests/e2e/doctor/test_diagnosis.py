"""The doctor as a diagnosis: a busy cluster is quiet, and each staged fault is a root cause and the only one.

By default each fault is staged once, three at a time. `make diagnosis` deals them by seeds.
"""

import contextlib
import os
import random
import re
import shlex
from collections import Counter

import pytest

from .busy import busy_cluster
from .faults import CATALOGUE
from .scene import LATER, Scene
from .support import doctor, roots

SEEDS = int(os.environ.get("NODEREADY_SEEDS", "0"))
CLUSTERS = 4 if SEEDS else 2
# What AWS says of every cluster of the sandbox.
_OF_THE_SANDBOX = {"endpoint_open", "extended_support"}
_COMMAND = re.compile(r"`((?:kubectl|helm) [^`]+)`|: (kubectl [^`]+)$")
_READS = {"describe", "history", "logs"}


def dealt(seed):
    dice = random.Random(seed)
    names = dice.sample(sorted(CATALOGUE), dice.randint(1, 3))
    return next(([name] for name in names if CATALOGUE[name].alone), names)


def each_once():
    mixing = [name for name, stage in CATALOGUE.items() if not stage.alone]
    third = -(-len(mixing) // 3)
    return [*(mixing[start::third] for start in range(third)), *([x] for x in CATALOGUE if x not in mixing)]


def cure_in(remedy):
    """The first command of a remedy that changes something."""
    commands = (shlex.split(found[1] or found[2]) for found in _COMMAND.finditer(remedy))
    return next((words for words in commands if _READS.isdisjoint(words)), None)


def await_verdict(cluster, is_reached):
    """A cure takes the cluster a moment. The doctor is asked until it has had its effect."""
    last = {}
    with contextlib.suppress(TimeoutError):
        cluster.kube.wait_until(lambda: last.update(doctor(cluster, LATER)) or is_reached(last), 90, interval=1)
    assert is_reached(last), last["msg"]


def diagnose(sandbox, cluster, names, tally):
    with contextlib.ExitStack() as stack:
        staged = [CATALOGUE[name](stack.enter_context(Scene(sandbox, cluster, name))) for name in names]
        result = doctor(cluster, LATER)
        found, text = roots(result), result["msg"]
        assert set(found) == {(root.code, root.object) for root in staged} and not result["healthy"], (names, text)
        cured = set()
        for root in staged:
            cause = {"code": root.code, "object": root.object}
            effects = {each["code"] for each in result["findings"] if cause in each["caused_by"]}
            assert root.says in text and effects >= set(root.effects), (root, text)
            if cure := cure_in(found[root.code, root.object]["remedy"]):
                root.by_hand()
                getattr(cluster, cure[0])(*cure[1:], check=True)
                cured.add((root.code, root.object))
        if cured:
            await_verdict(cluster, lambda result: cured.isdisjoint(roots(result)))
    await_verdict(cluster, lambda result: result["healthy"])
    tally.update(rounds=1, faults=len(staged), commands=len(cured))


def assert_quiet(cluster):
    result = doctor(cluster, LATER)
    assert result["healthy"] and {each["code"] for each in result["findings"]} == _OF_THE_SANDBOX, result["msg"]


@pytest.mark.timeout(420 + 10 * SEEDS)
@pytest.mark.parametrize("number", range(CLUSTERS))
def test_each_fault_is_a_root_cause_and_nothing_else_is(sandbox, tmp_path, number):
    cluster, tally = busy_cluster(sandbox, tmp_path), Counter()
    assert_quiet(cluster)
    for names in (list(map(dealt, range(SEEDS))) or each_once())[number::CLUSTERS]:
        diagnose(sandbox, cluster, names, tally)
    print(f"{dict(tally)}, of a catalogue of {len(CATALOGUE)}")

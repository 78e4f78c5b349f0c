"""Replays to the watch what a real kubelet has shown, second by second."""

import json
import re
from math import inf
from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._chart.checks.progress import has_yet_to_start
from ansible_collections.nodeready.aws.plugins.module_utils._chart.manifests import Manifest
from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import WaitTimeout
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._health.snapshot import Snapshot
from ansible_collections.nodeready.aws.plugins.module_utils._helm.spec import ReleaseSpec
from ansible_collections.nodeready.aws.plugins.module_utils._release import watch as watching

from ...real_node.failures import FAILURES
from ...real_node.recordings import Recording
from ...real_node.successes import SUCCESSES
from ...real_node.verdicts import assert_named


class Replay:
    """A clock, and a cluster that shows what was recorded for that time."""

    def __init__(self, case):
        self.recording, self.second = Recording(case.name), 0.0
        self.deadline = Deadline(self.recording.seconds, self)

    def now(self):
        return self.second

    def sleep(self, seconds):
        self.second += seconds

    def _of_kind(self, plural):
        return [
            each for key, each in self.recording.at(self.second).items() if f"{key.split('/')[0]}s".lower() == plural
        ]

    def find(self, path):
        *_rest, plural, name = path.split("/")
        found = next((each for each in self._of_kind(plural) if each["metadata"]["name"] == name), None)
        return found and {**found, "metadata": {**found["metadata"], "resourceVersion": str(hash(json.dumps(found)))}}

    def items(self, path, parse, labels, fields, metadata_only):
        def pairs(selector):
            return {tuple(each.split("=")) for each in selector.split(",") if each}

        return [
            parse(each)
            for each in self._of_kind(path.rpartition("/")[2])
            if pairs(labels) <= each["metadata"].get("labels", {}).items() and pairs(fields) <= each.items()
        ]

    def text(self, _path, query, _seconds):
        return self.recording.logs[query["container"]]


def watched(case, monkeypatch, **options):
    """Return how and when the watch ends, and its findings. Helm ends when plain helm did."""
    replay = Replay(case)
    monkeypatch.setattr(watching, "time", SimpleNamespace(time=lambda: replay.recording.started))
    observer = SimpleNamespace(snapshot=lambda options: Snapshot())
    spec, manifests = ReleaseSpec("app", case.name, **options), list(map(Manifest, case.objects))
    operation = "upgrade" if case.before else "install"
    watch = watching.Watch(Context(replay.deadline), replay, observer, spec, manifests, operation)
    try:
        while replay.second < (replay.recording.helm_ended or replay.recording.seconds):
            watch.meanwhile()
            replay.sleep(0.25)
        if not replay.recording.helm_ended:
            raise WaitTimeout("")
        watch.wait_for(has_yet_to_start)
    except (watching.PermanentFailure, WaitTimeout) as cause:
        return type(cause).__name__, replay.second, watch.report().findings_result()
    return "ready", replay.second, []


def crashes_of(pods):
    states = [x for pod in pods for key, xs in pod["status"].items() if re.search("ainerStatuses", key) for x in xs]
    ended = [each for each in states if "terminated" in {**each["state"], **each["lastState"]}]
    # A sidecar that is stopped with its Job has not crashed.
    return sum(
        x["restartCount"] + ("running" not in x["state"]) for x in ended if x["name"] != "proxy" or x["restartCount"]
    )


def first_shown(case):
    """The second at which the evidence first shows. A crash does at its third time, and the second beside `front`."""
    recording, limit = Recording(case.name), 3
    for second, _key, changed in recording.changes:
        objects = recording.at(second)
        crashes = crashes_of(each for key, each in objects.items() if key.startswith(f"Pod/{case.blamed}"))
        if objects.get("DaemonSet/front", {}).get("status", {}).get("numberReady") == 0:
            limit = max(limit, crashes + 2)
        if crashes >= limit if case.grace is None else json.dumps(case.evidence)[1:-1] in json.dumps(changed):
            return second
    raise AssertionError("It never shows.")


@pytest.mark.parametrize("case", SUCCESSES, ids=lambda case: case.name)
def test_what_plain_helm_installs_is_left_to_finish(case, monkeypatch):
    outcome, second, findings = watched(case, monkeypatch)
    assert (outcome, findings) == ("ready", [])
    assert second <= Recording(case.name).helm_ended + 12


@pytest.mark.parametrize("case", FAILURES, ids=lambda case: case.name)
def test_a_failure_is_named_as_soon_as_it_is_certain(case, monkeypatch):
    outcome, second, findings = watched(case, monkeypatch)
    assert_named(case, findings)
    assert outcome == ("WaitTimeout" if case.grace == inf else "PermanentFailure")
    if case.grace != inf:
        # An obstacle that only events show is certain when it next recurs.
        assert 0 <= second - first_shown(case) - (case.grace or 0) <= (15 if case.grace == 120 else 5)


def case_named(name):
    return next(each for each in (*SUCCESSES, *FAILURES) if each.name == name)


@pytest.mark.parametrize(
    ("name", "options", "outcome"),
    [
        ("crash-after-4-seconds", {"settle": 0}, "ready"),
        ("crash-after-4-seconds", {"settle": 2}, "ready"),
        ("crash-after-4-seconds", {"ignore": [{"code": "release_failing", "object": "app"}]}, "ready"),
        ("crash", {"crash_limit": 9}, "WaitTimeout"),
        ("init-third-try", {"crash_limit": 2}, "PermanentFailure"),
        ("app-awaits-database", {"crash_limit": 1}, "ready"),
        ("old-restarts", {"crash_limit": 1}, "ready"),
    ],
)
def test_the_options_move_the_verdict(name, options, outcome, monkeypatch):
    assert watched(case_named(name), monkeypatch, **options)[0] == outcome

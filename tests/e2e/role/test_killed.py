"""A playbook that is killed after a writing call reaches the same end when it is run again.

Each run is killed after a write and the next one resumes, so one chain of runs meets many kill points.
NODEREADY_EXHAUSTIVE=1 kills after every write of the creation, the upgrade and the teardown.
By default one seeded write of the creation and one of the teardown are taken.
"""

import json
import os
import random
from collections import Counter

import pytest

from .support import NOTHING, PLAYBOOK, assert_complete, leftovers, passed, variables, whole_account

EXHAUSTIVE = os.environ.get("NODEREADY_EXHAUSTIVE") == "1"
WRITES = {"create": 16, "upgrade": 7, "delete": 11, "create with network": 46, "delete with network": 27}


class Chain:
    def __init__(self, sandbox, playbook, stated):
        self.sandbox, self.playbook, self.stated = sandbox, playbook, stated
        self.running, self.kills, self.proxy = None, [], None

    def kill(self, call):
        self.kills.append(getattr(call, "operation", "the StorageClass"))
        self.running.kill()

    def run(self, phase, after=None, **more):
        self.sandbox.calls.clear()
        limits = {} if EXHAUSTIVE else {"calls": 1, "skip": random.Random(phase).randrange(WRITES[phase])}
        limits = {"calls": 1, "operation": after} if after and limits else limits
        fault = self.sandbox.faults.after_write(self.kill, **limits)
        for _attempt in range(WRITES[phase] + 3):
            kills = len(self.kills)
            self.running = self.playbook.start(PLAYBOOK, vars={**self.stated, **more})
            result = self.running.wait()
            if len(self.kills) == kills:
                break
            self.watch_kubernetes()
        fault.clear()
        passed(result)
        applied = [call for call in self.sandbox.calls.writes if call.status == 200]
        repeats = Counter((call.operation, identity(call.params)) for call in applied)
        assert len(repeats) == len(applied) == WRITES[phase], repeats
        assert fault.hits == (WRITES[phase] if EXHAUSTIVE else 1)

    def watch_kubernetes(self):
        if EXHAUSTIVE and not self.proxy and "CreateAddon" in self.kills:
            self.proxy = self.sandbox.cluster("ci").fault_proxy()
            self.proxy.after_write(self.kill, "storageclasses", "POST")


def identity(params):
    return json.dumps({key: value for key, value in params.items() if key != "clientRequestToken"}, sort_keys=True)


@pytest.mark.timeout(3600 if EXHAUSTIVE else 900)
def test_every_write_is_made_once_however_the_playbook_is_killed(sandbox, playbook):
    chain = Chain(sandbox, playbook, variables(sandbox))
    chain.run("create", eks_version="1.33")
    assert_complete(sandbox, "1.33")
    if EXHAUSTIVE:
        assert "the StorageClass" in chain.kills
        chain.run("upgrade", eks_version="1.34")
        assert_complete(sandbox, "1.34")
    chain.run("delete", eks_state="absent")
    assert leftovers(sandbox) == NOTHING


@pytest.mark.timeout(3600 if EXHAUSTIVE else 900)
def test_the_same_from_a_name_alone(sandbox, playbook):
    before, chain = whole_account(sandbox), Chain(sandbox, playbook, {"eks_cluster_name": "ci"})
    chain.run("create with network", after="CreateCluster")  # The routes are not there yet.
    assert_complete(sandbox, sandbox.cluster("ci").describe()["version"])
    chain.run("delete with network", eks_state="absent")
    assert whole_account(sandbox) == before

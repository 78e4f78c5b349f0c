from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace import retirement
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.retirement import Retirement
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.nodegroup import DrainRules

from ..builders import live


@pytest.mark.parametrize(("status", "left"), [("ACTIVE", 0), ("DELETE_FAILED", 0), ("DELETING", 2)])
def test_cordons_are_lifted_unless_the_old_group_is_going(cluster, status, left, monkeypatch):
    monkeypatch.setattr(retirement, "uncap", lambda scope, name: None)
    cluster.drain()
    watch = SimpleNamespace(kube=cluster, unreachable=lambda: "", group=lambda name, ignore: None)
    Retirement(cluster.run, SimpleNamespace(watch=watch), live(status=status), ["new"], DrainRules(), ()).undo()
    assert len(cluster.cordoned()) == left

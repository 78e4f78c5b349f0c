"""A fault whose results keep it going."""

from ..gate.helpers import OPERATOR, operator
from ..role.support import PLAYBOOK, passed, variables
from .support import doctor, roots


def test_the_morning_after_a_stop_has_the_deadlock_as_its_one_root(sandbox, playbook):
    sandbox.timing.instant()
    stated = variables(sandbox)
    passed(playbook(PLAYBOOK, vars=stated))
    operator(cluster := sandbox.cluster("ci"))
    passed(playbook(PLAYBOOK, vars={**stated, "eks_state": "stopped", "eks_webhook_unblock": True}))
    assert "[webhook_deadlock]" in playbook(PLAYBOOK, vars=stated).output
    assert list(roots(doctor(cluster))) == [("webhook_deadlock", OPERATOR)]

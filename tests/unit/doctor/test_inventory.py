import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._doctor.inventory import Unready
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kinds import Kind

MADE = {"name": "one", "creationTimestamp": "1970-01-01T00:01:40Z"}


def resource(spec=None, **condition):
    return {
        "metadata": MADE,
        "spec": spec,
        "status": {"conditions": [{"type": "Ready", "status": "False", **condition}]},
    }


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (resource(reason="Denied", message="No."), ("Ready=False (Denied): No.", 100)),
        (resource(status=False, lastTransitionTime="1970-01-01T00:00:07Z"), ("Ready=False", 7)),
        (resource(status="Unknown", lastTransitionTime="0001-01-01T00:00:00Z"), ("Ready=Unknown", 100)),
        (resource(lastTransitionTime="yesterday", type="Synced"), ("Synced=False", 100)),
        (resource(status="True"), None),
        (resource(type="Degraded"), None),
        *((resource(reason=reason), None) for reason in ("PodCompleted", "ReconcilePaused", "Stopped")),
        *((resource(spec), None) for spec in ({"suspend": True}, {"replicas": 0}, {"runStrategy": "Halted"})),
        *(({"metadata": MADE, "status": odd}, None) for odd in ("fine", {"conditions": {}}, {"conditions": [1, {}]})),
    ],
)
def test_which_custom_resources_say_that_they_do_not_work(raw, expected):
    found = Unready.parse(Kind("example.com/v1", "Widget", "widgets"), raw)
    assert (found and (found.says, found.since)) == expected

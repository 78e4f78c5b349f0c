import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._kube.client import KubeClient
from ansible_collections.nodeready.aws.plugins.module_utils._kube.discovery import listable_kinds
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kinds import Kind
from ansible_collections.nodeready.aws.plugins.module_utils._kube.transport import Endpoint

from ..clock import FakeClock
from ..scripted import Reply, only_server

SERVED = Reply(
    {
        "resources": [
            {"name": "things", "kind": "Thing", "verbs": ["get", "list"]},
            {"name": "things/status", "kind": "Thing", "verbs": ["get"]},
        ]
    }
)
WANTED = [Kind("v1", "Thing", "things"), Kind("kept/v2", "Thing", "things")]


@pytest.fixture
def server(monkeypatch):
    with only_server(monkeypatch) as server:
        yield server


def listed(server):
    return listable_kinds(KubeClient(Endpoint(server.url, lambda renew: None), Deadline(60, FakeClock())), {"other"})


def group(name, freshness="Current"):
    resources = [
        {"resource": "things", "responseKind": {"kind": "Thing"}, "verbs": ["list"]},
        {"resource": "reviews", "responseKind": {"kind": "Review"}, "verbs": ["create"]},
        {"resource": "parents", "subresources": []},
    ]
    return {"metadata": {"name": name}, "versions": [{"version": "v2", "resources": resources, "freshness": freshness}]}


def test_one_reply_tells_of_all_groups(server):
    server.script(Reply({"items": [group("kept"), group("other"), group("down", "Stale")]}), SERVED)
    assert listed(server) == WANTED
    assert [each.path for each in server.requests] == ["/apis", "/api/v1"]


def test_an_older_server_is_asked_for_each_group(server):
    groups = [{"name": name, "versions": [{"groupVersion": f"{name}/v2"}]} for name in ("kept", "other")]
    server.script(Reply({"groups": groups}), SERVED)
    assert listed(server) == WANTED
    assert sorted(each.path for each in server.requests) == ["/api/v1", "/apis", "/apis/kept/v2"]

from operator import itemgetter

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._core.writes import Clearance
from ansible_collections.nodeready.aws.plugins.module_utils._kube.client import KubeClient
from ansible_collections.nodeready.aws.plugins.module_utils._kube.errors import (
    KubeBusy,
    KubeConflict,
    KubeDenied,
    KubeError,
    KubeUnreachable,
)
from ansible_collections.nodeready.aws.plugins.module_utils._kube.transport import Endpoint

from ..clock import FakeClock
from ..scripted import LOST, Reply, only_server

NODES, PATH = "/api/v1/nodes", "/api/v1/nodes/a"
NODE = Reply({"name": "a"})
NAME = itemgetter("name")


def refusal(status, message="No"):
    return Reply({"kind": "Status", "code": status, "message": message}, status)


def page(*names, token=""):
    return Reply({"metadata": {"continue": token}, "items": [{"name": name} for name in names]})


THROTTLED = Reply(refusal(429).body, 429, {"Retry-After": "1"})


@pytest.fixture
def server(monkeypatch):
    with only_server(monkeypatch) as server:
        yield server


@pytest.fixture(autouse=True)
def cleared():
    with Clearance(frozenset({"PATCH nodes", "POST pods/eviction"})).sending():
        yield


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def kube(server, clock):
    """A client whose token is the number of renewals so far."""
    renewals = []

    def authorization(renew):
        renewals.append(renew)
        return f"Bearer {sum(renewals)}"

    return KubeClient(Endpoint(server.url, authorization), Deadline(600, clock))


def tokens(server):
    return [request.query.get("continue") for request in server.requests]


def test_a_list_follows_continue_through_an_empty_page_with_its_selectors(server, kube):
    server.script(page("a", token="x/y+="), page(token="3"), page("b"))
    assert kube.items(NODES, NAME, labels="team in (a,b)", fields="spec.unschedulable=false") == ["a", "b"]
    first = {"limit": "500", "labelSelector": "team in (a,b)", "fieldSelector": "spec.unschedulable=false"}
    queries = [first, {**first, "continue": "x/y+="}, {**first, "continue": "3"}]
    assert [request.query for request in server.requests] == queries


def test_a_list_of_metadata_may_have_null_for_its_items(server, kube):
    server.script(Reply({"metadata": {}, "items": None}))
    assert kube.items(NODES, NAME, metadata_only=True) == []
    assert "as=PartialObjectMetadataList" in server.requests[0].headers["Accept"]


def test_an_expired_continue_token_starts_the_list_again_and_drops_what_was_read(server, kube):
    server.script(page("gone", token="old"), refusal(410), page("a", token="new"), page("b"))
    assert kube.items(NODES, NAME) == ["a", "b"]
    assert tokens(server) == [None, "old", None, "new"]


def test_a_list_that_keeps_expiring_ends_as_a_passing_fault(server, kube):
    server.script(*[page("a", token="old"), refusal(410, "Too old")] * 4, page("a"))
    with pytest.raises(KubeBusy, match="410: Too old"):
        kube.items(NODES, NAME)
    assert tokens(server) == [None, "old"] * 4


@pytest.mark.parametrize("fault", [THROTTLED, LOST, Reply({"kind": "Status"})])
def test_a_page_that_fails_is_asked_for_again(server, kube, fault):
    server.script(page("a", token="2"), fault, page("b"))
    assert kube.items(NODES, NAME) == ["a", "b"]
    assert tokens(server) == [None, "2", "2"]


@pytest.mark.parametrize("fault", [THROTTLED, Reply('{"items": [{"name": "a"},'), Reply(page("a", "b").body, cut=True)])
def test_a_cached_list_is_read_again_until_it_is_whole(server, kube, fault):
    server.script(fault, page("a", "b"))
    assert kube.cached_items(NODES, NAME) == ["a", "b"]
    assert [request.query for request in server.requests] == [{"resourceVersion": "0"}] * 2


@pytest.mark.parametrize("reply", [refusal(406), THROTTLED, page("a"), LOST])
def test_a_list_that_does_not_come_as_protobuf_is_read_as_json(server, kube, reply):
    server.script(reply, page("a"))
    assert kube.cached_fields(NODES, pytest.fail, NAME) == ["a"]
    assert ["protobuf" in request.headers["Accept"] for request in server.requests] == [True, False]


@pytest.mark.parametrize(
    "fault", [THROTTLED, refusal(500), Reply("Bad Gateway", 502), Reply(""), Reply(NODE.body, cut=True), LOST]
)
def test_a_read_pauses_and_outlasts_a_passing_fault(server, kube, clock, fault):
    server.script(fault, fault, NODE)
    assert kube.get(PATH) == NODE.body
    assert len(server.requests) == 3
    assert 0 < clock.sleeps[0] <= clock.sleeps[1]


@pytest.mark.parametrize(("fault", "kind", "seconds"), [(THROTTLED, KubeBusy, 45), (LOST, KubeUnreachable, 2)])
def test_retries_have_a_limit_of_their_own_under_a_distant_deadline(server, kube, clock, fault, kind, seconds):
    server.script(fault)
    with pytest.raises(kind):
        kube.get(PATH)
    assert clock.now() - clock.sleeps[-1] < seconds <= clock.now()


@pytest.mark.parametrize("seconds", [0, 5])
def test_retries_stop_at_the_deadline_with_a_last_attempt(server, kube, clock, seconds):
    server.script(THROTTLED)
    with pytest.raises(KubeBusy, match="429"):
        kube.until(Deadline(seconds, clock)).get(PATH)
    assert clock.now() == pytest.approx(seconds)
    assert len(server.requests) == len(clock.sleeps) + 1
    assert not kube.deadline.expired


def test_a_refused_connection_names_the_server(server, kube):
    with pytest.raises(KubeUnreachable, match=f"{server.url} cannot be reached") as caught:
        kube.get(PATH)
    assert not caught.value.timed_out


def test_silence_is_told_from_a_broken_connection(server, kube):
    server.server_activate()  # Connections wait in the backlog, and nothing accepts them.
    with pytest.raises(KubeUnreachable, match="does not answer") as caught:
        kube.request("GET", PATH, timeout=0.05)
    assert caught.value.timed_out


def test_a_401_renews_the_token_and_sends_the_same_request(server, kube):
    server.script(refusal(401), NODE)
    assert kube.patch(PATH, {"spec": {}}) == NODE.body
    sent = [(request.headers["Authorization"], request.json) for request in server.requests]
    assert sent == [("Bearer 0", {"spec": {}}), ("Bearer 1", {"spec": {}})]


@pytest.mark.parametrize(
    ("status", "kind", "requests"),
    [(401, KubeDenied, 2), (403, KubeDenied, 1), (404, KubeError, 1), (409, KubeConflict, 1), (422, KubeError, 1)],
)
def test_a_refusal_names_the_request_and_is_not_waited_out(server, kube, clock, status, kind, requests):
    server.script(refusal(status, "Not\nso"))
    with pytest.raises(KubeError) as caught:
        kube.get(PATH)
    assert (type(caught.value), str(caught.value)) == (kind, f"Kubernetes answered GET {PATH} with {status}: Not so.")
    assert (len(server.requests), clock.sleeps) == (requests, [])


def test_a_403_on_a_path_that_was_readable_is_waited_out_as_a_restart(server, kube, clock):
    server.script(NODE, refusal(403), NODE, refusal(403))
    assert kube.get(PATH) == kube.get(PATH) == NODE.body
    started = clock.now()
    with pytest.raises(KubeDenied):
        kube.get(PATH)
    assert clock.now() - clock.sleeps[-1] < started + 20 <= clock.now()


def test_find_gives_none_only_for_404(server, kube):
    server.script(refusal(404), refusal(403))
    assert kube.find(PATH) is None
    with pytest.raises(KubeDenied):
        kube.find(PATH)


@pytest.mark.parametrize(("patch", "kind"), [({"spec": {}}, "merge"), ([{"op": "remove", "path": "/spec"}], "json")])
def test_the_shape_of_a_patch_decides_its_type(server, kube, patch, kind):
    server.script(NODE)
    kube.patch(PATH, patch)
    [request] = server.requests
    assert (request.method, request.query, request.json) == ("PATCH", {"fieldManager": "nodeready.aws"}, patch)
    assert request.headers["Content-Type"] == f"application/{kind}-patch+json"


@pytest.mark.parametrize("fault", [LOST, Reply(NODE.body, cut=True), Reply(""), refusal(500)])
def test_a_write_without_a_clear_answer_is_sent_once_and_may_have_been_applied(server, kube, fault):
    server.script(fault, NODE)
    with pytest.raises((KubeUnreachable, KubeBusy)) as caught:
        kube.patch(PATH, {"spec": {}})
    assert (len(server.requests), caught.value.maybe_applied) == (1, True)


def test_a_dry_run_waits_out_throttling_but_reports_a_failing_webhook(server, kube):
    server.script(THROTTLED, refusal(500, "failed calling webhook"), NODE)
    with pytest.raises(KubeBusy, match="failed calling webhook"):
        kube.dry_run("POST", NODES, {"name": "a"}, dryRun="")
    assert [request.query for request in server.requests] == [{"dryRun": "All"}] * 2

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.moves import (
    Move,
    Namespace,
    move_of,
    pause_lines,
)
from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.quotas import Quota

from .builders import evictable

LABELS = {"app": "web", "pod-template-hash": "abc"}
OWNER = [{"kind": "ReplicaSet", "name": "web-abc", "controller": True}]
NODES = [Node(zone, {"zone": zone, "kubernetes.io/hostname": zone}) for zone in "ab"]
CLAIMS = {
    mode: {"spec": {"accessModes": [mode]}}
    for mode in ("ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany", "ReadOnlyMany")
}


def move(deployment=None, services=(), quota=None, **spec):
    pod = evictable(metadata={"labels": LABELS, "ownerReferences": OWNER}, **spec)
    quotas = [Quota("shop", "q", *quota, (), True)] if quota else []
    return move_of(
        pod, Namespace({"web": {"spec": deployment or {}}}, CLAIMS, [{"spec": x} for x in services], quotas), NODES
    )


def surge(most, replicas=1):
    return {"replicas": replicas, "strategy": {"rollingUpdate": {"maxSurge": most}}}


def claim(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def apart(key, app="web"):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ({}, Move(1)),
        ({"deployment": {"replicas": 5, "minReadySeconds": 9}}, Move(2, min_ready_seconds=9)),
        ({"deployment": surge("100%", 3)}, Move(3)),
        ({"deployment": surge(2)}, Move(2)),
        ({"volumes": [*claim("ReadWriteMany"), *claim("ReadOnlyMany"), {"name": "x", "ephemeral": {}}]}, Move(1)),
        ({"affinity": apart("zone")}, Move(1)),
        ({"affinity": apart("zone", "other"), "deployment": {"replicas": 2}}, Move(1)),
        ({"affinity": apart("kubernetes.io/hostname"), "deployment": {"replicas": 2}}, Move(1)),
        ({"quota": ({"pods": 2}, {"pods": 1})}, Move(1)),
        ({"services": [{"selector": {"app": "web"}, "externalTrafficPolicy": "Local"}]}, Move(1, is_local=True)),
        ({"services": [{"externalTrafficPolicy": "Local"}, {"selector": {"pod-template-hash": "other"}}]}, Move(1)),
    ],
)
def test_what_allows_two_at_once_starts_its_successor_first(scene, expected):
    assert move(**scene) == expected


@pytest.mark.parametrize(
    ("scene", "why"),
    [
        ({"deployment": {"strategy": {"type": "Recreate"}}}, "Recreate"),
        ({"deployment": surge(0)}, "maxSurge is 0"),
        ({"deployment": surge("0%")}, "maxSurge is 0"),
        ({"volumes": claim("ReadWriteOnce")}, "the claim ReadWriteOnce"),
        ({"volumes": claim("ReadWriteOncePod")}, "the claim"),
        ({"volumes": claim("unknown")}, "the claim"),
        ({"volumes": [{"name": "old", "awsElasticBlockStore": {}}]}, "the disk old"),
        ({"containers": [{"name": "main", "ports": [{"containerPort": 80, "hostPort": 8080}]}]}, "host port 8080/TCP"),
        ({"containers": [{"name": "main", "ports": [{"containerPort": 80}]}], "hostNetwork": True}, "host port 80/TCP"),
        ({"services": [{"selector": LABELS}]}, "selects it by pod-template-hash"),
        ({"affinity": apart("zone"), "deployment": {"replicas": 2}}, "leaves no zone"),
        ({"affinity": apart("zone"), "nodeSelector": {"zone": "a"}}, "leaves no zone"),
        ({"quota": ({"pods": 1}, {"pods": 1})}, "ResourceQuota/shop/q"),
    ],
)
def test_what_must_run_once_or_cannot_run_twice_pauses(scene, why):
    found = move(**scene)
    assert found.surge == 0 and why in found.pause


@pytest.mark.parametrize("kind", ["StatefulSet", "ReplicaSet", "Job", "Rollout"])
def test_only_a_deployment_has_said_that_it_allows_two(kind):
    assert not move_of(evictable(owner=kind), Namespace({"web": {"spec": {}}}, {}), NODES).surge


def test_the_plan_names_what_will_pause_and_what_may():
    moves = {"b": move(tolerations=[{"operator": "Exists"}]), "a": Move(pause="it must"), "c": move()}
    assert [line.partition(" as ")[0] for line in pause_lines(moves)] == [
        "pause each pod of a",
        "maybe pause each pod of b",
    ]

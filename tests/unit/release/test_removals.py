import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._chart.manifests import Manifest
from ansible_collections.nodeready.aws.plugins.module_utils._release.removals import Removals

KEEP = {"helm.sh/resource-policy": "keep"}


def manifest(kind="PersistentVolumeClaim", annotations=None, source="", api="v1", spec=None, **metadata):
    raw = {"apiVersion": api, "kind": kind, "metadata": {"name": "a", "annotations": annotations, **metadata}}
    return Manifest({**raw, "spec": spec or {}}, source)


def hook(events, policy=None, kind="PersistentVolumeClaim"):
    return manifest(kind, {"helm.sh/hook": events, "helm.sh/hook-delete-policy": policy})


@pytest.mark.parametrize(
    ("operation", "before", "after", "dropped"),
    [
        ("upgrade", manifest(), None, True),
        ("upgrade", manifest(), manifest(namespace="shop"), False),
        ("upgrade", manifest(), manifest(namespace="other"), True),
        ("upgrade", manifest(), manifest(name="b"), True),
        ("upgrade", manifest(api="a.example/v1"), manifest(api="a.example/v2"), False),
        ("upgrade", manifest("Namespace"), manifest("Namespace", namespace="stray"), False),
        ("upgrade", manifest(), hook("pre-upgrade"), True),
        ("upgrade", manifest(), manifest(source="app/crds/a.yaml"), True),
        ("upgrade", manifest(annotations=KEEP), None, True),  # The live object's mark decides.
        ("delete", manifest(annotations=KEEP), None, False),
        ("delete", manifest(), None, True),
        ("delete", hook("pre-install"), None, False),
    ],
)
def test_what_leaves_a_release(operation, before, after, dropped):
    assert bool(Removals(operation, "shop", [before], [after] if after else []).dropped) == dropped


@pytest.mark.parametrize(
    ("operation", "listed", "deleted"),
    [
        ("upgrade", hook("pre-install,pre-upgrade"), True),
        ("install", hook("post-install", "hook-succeeded"), True),
        ("delete", hook("pre-delete"), True),
        ("upgrade", hook("pre-install"), False),
        ("upgrade", hook("pre-upgrade", "hook-failed"), False),
        ("upgrade", hook("pre-upgrade", kind="CustomResourceDefinition"), False),
    ],
)
def test_which_hooks_helm_deletes(operation, listed, deleted):
    sides = ([listed], []) if operation == "delete" else ([], [listed])
    assert bool(Removals(operation, "shop", *sides).hooks) == deleted


@pytest.mark.parametrize(
    ("before", "after", "policy", "first"),
    [
        ({"replicas": 3}, {"replicas": 2}, "Delete", [2]),
        ({"replicas": 3}, {}, "Delete", [1]),
        ({"replicas": 3}, {"replicas": 2, "ordinals": {"start": 5}}, "Delete", [7]),
        ({}, {}, "Delete", []),
        ({"replicas": 3}, {"replicas": 2}, "Retain", []),
    ],
)
def test_from_which_ordinal_a_statefulset_deletes_claims(before, after, policy, first):
    retention = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": policy}}
    sides = ([manifest("StatefulSet", api="apps/v1", spec={**spec, **retention})] for spec in (before, after))
    assert [ordinal for _set, ordinal in Removals("upgrade", "shop", *sides).scaled_down] == first

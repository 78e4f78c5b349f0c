import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._release.cascade import Cascade, KeySet, Live


def thing(kind, name, *owners, namespace="shop", group="v1"):
    references = [{"name": each} for each in owners]
    return Live(group, kind, {"metadata": {"name": name, "namespace": namespace, "ownerReferences": references}})


OBJECTS = {
    each.key[3]: each
    for each in (
        thing("Cluster", "dropped", group="db.example/v1"),
        thing("StatefulSet", "made-by-it", "dropped"),
        thing("Deployment", "staying"),
        thing("Deployment", "foreign"),
        thing("Backup", "defined", group="db.example/v1"),
        thing("ConfigMap", "loop", "loop"),
    )
}
CASCADE = Cascade(
    is_deleted=lambda live: live.key[3] == "dropped",
    is_listed=lambda live: live.key[3] in ("dropped", "staying"),
    owner=lambda live, reference: OBJECTS.get(reference["name"]),
    namespaces=frozenset({"doomed"}),
    kinds=frozenset({("db.example", "Backup")}),
)


@pytest.mark.parametrize(
    ("live", "goes", "is_own"),
    [
        (thing("Claim", "dropped"), True, True),
        (thing("Claim", "a"), False, False),
        (thing("Claim", "a", "dropped"), True, True),
        (thing("Claim", "a", "made-by-it"), True, True),
        (thing("Claim", "a", "dropped", "staying"), False, True),
        (thing("Claim", "a", "dropped", "foreign"), False, False),
        (thing("Claim", "a", "defined"), True, False),
        (thing("Claim", "a", namespace="doomed"), True, False),
        (thing("Backup", "a", "foreign", group="db.example/v2"), True, False),
        (thing("Backup", "a", group="other.example/v1"), False, False),
        (thing("Claim", "a", "missing"), False, False),
        (thing("Claim", "a", "loop"), False, False),
    ],
)
def test_what_goes_along_and_whose_it_is(live, goes, is_own):
    assert (CASCADE.goes(live), CASCADE.is_own(live)) == (goes, is_own)


@pytest.mark.parametrize(("namespace", "found"), [("shop", True), ("", True), ("other", False)])
def test_a_key_finds_its_object_whether_or_not_the_kind_has_a_namespace(namespace, found):
    live = Live("v1", "Thing", {"metadata": {"name": "a", "namespace": namespace}})
    assert (live in KeySet([("", "Thing", "shop", "a")])) is found

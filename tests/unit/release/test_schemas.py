import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._chart.manifests import Manifest
from ansible_collections.nodeready.aws.plugins.module_utils._release.definition_checks import (
    APPLIED_BY,
    Applier,
    downgrade,
)
from ansible_collections.nodeready.aws.plugins.module_utils._release.schemas import dropped_fields, lacking

TEXT, OPEN = {"type": "string"}, {"x-kubernetes-preserve-unknown-fields": True}


def of(**properties):
    return {"properties": properties}


def definition(schema, version="v1", writer="nodeready.aws", **annotations):
    fields = [{"manager": writer, "fieldsV1": {"f:spec": {"f:versions": {}}}}]
    return {
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.test", "annotations": annotations, "managedFields": fields},
        "spec": {"versions": [{"name": version, "schema": {"openAPIV3Schema": of(spec=schema)}}]},
    }


@pytest.mark.parametrize(
    ("old", "new", "spec", "lacks", "dropped"),
    [
        (of(a=TEXT), of(a=TEXT, b=TEXT), {"a": "x"}, [], []),
        (of(a=TEXT, b=TEXT), of(a=TEXT), {"a": "x"}, ["spec.b"], []),
        (of(a=TEXT, b=TEXT), of(a=TEXT), {"b": "x"}, ["spec.b"], ["spec.b"]),
        (of(a={"enum": ["s", "l"]}), of(a={"enum": ["s"]}), {"a": "s"}, ["spec.a=l"], []),
        (of(a=TEXT), OPEN, {"a": "x"}, [], []),
        (OPEN, of(a=TEXT), {"a": "x", "b": "x"}, ["spec.*"], ["spec.b"]),
        (of(a={"default": "x"}), of(), {"a": "x"}, ["spec.a"], []),
        (of(a={"default": "x"}), of(), {"a": "y"}, ["spec.a"], ["spec.a"]),
        (of(a={"default": {}, **of(b={"default": 1})}), of(), {"a": {"b": 1}}, ["spec.a"], []),
        (of(a={"items": of(b=TEXT)}), of(a={"items": of()}), {"a": [{}, {"b": "x"}]}, ["spec.a.b"], ["spec.a.b"]),
        (
            {"additionalProperties": of(b=TEXT)},
            {"additionalProperties": of(c=TEXT)},
            {"k": {"b": "x"}},
            ["spec.b"],
            ["spec.k.b"],
        ),
        (of(a=TEXT), {"additionalProperties": TEXT}, {"a": "x"}, [], []),
        ({"additionalProperties": TEXT}, of(a=TEXT), {"a": "x", "k": "x"}, ["spec.*"], ["spec.k"]),
    ],
)
def test_what_a_schema_lacks_and_what_that_takes_from_an_object(old, new, spec, lacks, dropped):
    assert lacking(definition(new), definition(old)) == lacks
    raw = {"kind": "Widget", "metadata": {"name": "a"}, "spec": spec, "status": {"a": 1}}
    assert sorted(dropped_fields(raw, of(spec=old, status=OPEN), of(spec=new))) == dropped


OLD, NEW, OTHER = of(a=TEXT), of(a=TEXT, b=TEXT), of(a=TEXT, c=TEXT)
TEMPLATED = {"meta.helm.sh/release-name": "crds", "meta.helm.sh/release-namespace": "shop"}


@pytest.mark.parametrize(
    ("wanted", "live", "before", "is_refused"),
    [
        (OLD, definition(NEW, **{APPLIED_BY: "shop/app web 3.0.0"}), None, False),
        (OLD, definition(NEW, writer="kubectl", **{APPLIED_BY: "shop/app web 1.0.0"}), OLD, True),
        (OLD, definition(NEW, **{APPLIED_BY: "shop/other db 1.0.0"}), None, True),
        (NEW, definition(OLD, **{APPLIED_BY: "shop/other db 9.0.0"}), None, False),
        (NEW, definition(OLD, **{APPLIED_BY: "shop/other web 10.0.0"}), None, True),
        (OLD, definition(NEW, **{APPLIED_BY: "shop/other web v1.9.0"}), None, False),
        (OTHER, definition(NEW, **TEMPLATED), None, True),
        (OLD, definition(NEW), None, True),
        (OLD, definition(NEW), NEW, False),
        (OTHER, definition(NEW), None, False),
    ],
)
def test_only_anothers_newer_definition_is_protected(wanted, live, before, is_refused):
    applier = Applier("shop/app", "web", "2.0.0", [Manifest(definition(before))] if before else [])
    assert bool(downgrade(Manifest(definition(wanted)), live, applier)) is is_refused

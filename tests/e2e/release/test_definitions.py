"""A chart's crds/ are upgraded, unless that would lose something."""

from ..nodegroup.tasks import codes
from .tasks import BOTH_HELMS, WIDGET, definition, headings

WIDGETS = "/apis/example.test/v1/namespaces/default/widgets"


def chart(releases, fields, own=None, *, folder="crds", versions=("v1",), **metadata):
    files = {f"{folder}/widget.yaml": definition(spec=fields, versions=versions)}
    return releases.chart(files | ({"templates/own.yaml": {**WIDGET, "spec": own}} if own else {}), **metadata)


def fields_of(releases):
    live = releases.cluster.kube.get("CustomResourceDefinition", "widgets.example.test")
    return sorted(live["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"])


@BOTH_HELMS
def test_a_new_field_arrives_and_one_in_use_is_not_dropped(releases, helm):
    kube = releases.cluster.kube
    releases.cluster.helm("install", "app", chart(releases, ("size",), {"size": "s"}), version=helm, check=True)
    newer = {"helm": helm, "chart_ref": chart(releases, ("size", "colour"), {"size": "s", "colour": "red"})}
    predicted = releases.succeeds(check_mode=True, diff=True, **newer)
    assert headings(predicted) == ["CustomResourceDefinition/widgets.example.test", "Widget/own"]
    assert codes(releases.refuses(values={"resources": {"requests": {"cpu": "64"}}}, **newer)) == ["unschedulable"]
    assert fields_of(releases) == ["size"]
    assert releases.succeeds(**newer)["verified"] and kube.get(f"{WIDGETS}/own")["spec"]["colour"] == "red"
    assert not releases.succeeds(**newer)["changed"]

    kube.create(WIDGETS, {**WIDGET, "metadata": {"name": "theirs"}, "spec": {"size": "l"}})
    renamed = {"helm": helm, "chart_ref": chart(releases, ("width", "colour"), {"width": "s", "colour": "red"})}
    refused = releases.refuses(**renamed)
    assert codes(refused) == ["definition_loses_data"] and "1 object: Widget/default/theirs" in refused["msg"]
    refused = releases.refuses(helm=helm, chart_ref=chart(releases, ("size",), versions=("v2",)))
    assert "the version v1" in refused["msg"] and fields_of(releases) == ["colour", "size"]
    kube.delete(f"{WIDGETS}/theirs")
    assert releases.succeeds(**renamed)["changed"] and kube.get(f"{WIDGETS}/own")["spec"] == {
        "width": "s",
        "colour": "red",
    }


def test_nor_does_a_definition_among_the_templates_drop_one(releases):
    releases.succeeds(chart_ref=chart(releases, ("size", "colour"), folder="templates"))
    releases.cluster.kube.create(WIDGETS, {**WIDGET, "spec": {"size": "l"}})
    assert codes(releases.refuses(chart_ref=chart(releases, ("colour",), folder="templates"))) == [
        "definition_loses_data"
    ]


def test_an_older_definition_does_not_replace_that_of_another_release(releases):
    old, new = chart(releases, ("size",), version="1.0.0"), chart(releases, ("size", "colour"), version="2.0.0")
    releases.succeeds(chart_ref=old)
    releases.succeeds(name="other", chart_ref=new)
    unchanged = releases.succeeds(chart_ref=old)
    assert (unchanged["changed"], unchanged["warnings"]) == (False, [])
    refused = releases.refuses(chart_ref=old, values={"replicas": 2})
    assert codes(refused) == ["definition_downgraded"] and "default/other" in refused["msg"]
    assert releases.succeeds(chart_ref=old, values={"replicas": 2}, crds="skip")["changed"]
    assert fields_of(releases) == ["colour", "size"]


def test_an_unchanged_release_gets_the_definitions_that_helm_has_left_out(releases):
    def with_inner(fields):
        files = {
            "charts/inner/Chart.yaml": {"apiVersion": "v2", "name": "inner", "version": "1.0.0"},
            "charts/inner/crds/widget.yaml": definition(spec=fields),
            "charts/unused/Chart.yaml": {"apiVersion": "v2", "name": "unused", "version": "1.0.0"},
            "charts/unused/crds/gadget.yaml": definition(kind="Gadget"),
        }
        needs = [{"name": "inner", "version": "1.0.0"}, {"name": "unused", "version": "1.0.0", "condition": "both"}]
        return releases.chart(files, dependencies=needs)

    for command, fields in (("install", ("size",)), ("upgrade", ("size", "colour"))):
        releases.cluster.helm(command, "app", with_inner(fields), "--set=both=false", "--wait", check=True)
    task = {"chart_ref": with_inner(("size", "colour")), "values": {"both": False}}
    assert not releases.succeeds(skip_crds=True, **task)["changed"]
    assert releases.succeeds(**task)["action"] == "repair" and fields_of(releases) == ["colour", "size"]
    assert not releases.succeeds(**task)["changed"] and len(releases.history()) == 2
    assert not releases.cluster.kube.find("CustomResourceDefinition", "gadgets.example.test")


def test_any_part_of_a_definition_is_upgraded_but_no_version_goes_that_a_release_uses(releases):
    def with_versions(*names, **more):
        stated = definition(spec=("size",), versions=names)
        stated["spec"]["versions"][-1].update(more)
        return releases.chart({"crds/widget.yaml": stated})

    releases.cluster.helm("install", "app", with_versions("v1beta1", "v1"), version=3, check=True)
    releases.succeeds(chart_ref=with_versions("v1beta1", "v1", subresources={"status": {}}))
    live = releases.cluster.kube.get("CustomResourceDefinition", "widgets.example.test")
    assert live["spec"]["versions"][-1]["subresources"] == {"status": {}}
    releases.succeeds(name="user", objects=[{**WIDGET, "apiVersion": "example.test/v1beta1", "spec": {"size": "s"}}])
    assert "release default/user uses" in releases.refuses(chart_ref=with_versions("v1"))["msg"]

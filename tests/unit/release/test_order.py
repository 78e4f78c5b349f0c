import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._chart.chart import Chart, Resource
from ansible_collections.nodeready.aws.plugins.module_utils._chart.manifests import Manifest
from ansible_collections.nodeready.aws.plugins.module_utils._release.order import Member, Waits, implied_waits

SERVED = {"v1": {"Service": Resource("services", True)}, "apps/v1": {"Deployment": Resource("deployments", True)}}
SERVICE = {"apiVersion": "v1", "kind": "Service"}
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment"}
WIDGET = {"apiVersion": "example.test/v1", "kind": "Widget"}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "spec": {"group": "example.test", "names": {"kind": "Widget", "plural": "widgets"}},
}


def webhook(resource, **more):
    rule = {"operations": ["CREATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}
    hooks = [{"name": "a", "rules": [rule], **more}]
    return {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "webhooks": hooks}


def member(ref, *objects, needs=(), creates=""):
    manifests = [Manifest({"metadata": {"name": ref}, **each}) for each in objects]
    return Member(ref, needs, Chart.of(manifests, SERVED, "shop").objects, creates)


@pytest.mark.parametrize(
    ("members", "waits"),
    [
        ([member("a", SERVICE), member("b", webhook("services"))], {"a": Waits(meets=("b",))}),
        ([member("a", DEPLOYMENT), member("b", webhook("pods"))], {"a": Waits(meets=("b",))}),
        ([member("a", DEPLOYMENT), member("b", webhook("services"))], {}),
        ([member("a", SERVICE), member("b", webhook("services", failurePolicy="Ignore"))], {}),
        ([member("a", SERVICE), member("b", webhook("services", objectSelector={"matchLabels": {"a": "b"}}))], {}),
        ([member("a", SERVICE), member("b", webhook("services"), needs=["a"])], {}),
        ([member(name, SERVICE, webhook("services")) for name in "ab"], {"b": Waits(meets=("a",))}),
        ([member("a", WIDGET), member("b", DEFINITION), member("c", webhook("widgets"))], {"a": Waits(("b",), ("c",))}),
        ([member(name, WIDGET, DEFINITION) for name in "ab"], {}),
        ([member("a", SERVICE), member("b", SERVICE, creates="shop")], {"a": Waits(uses=("b",))}),
    ],
)
def test_who_waits_for_whom(members, waits):
    assert {ref: each for ref, each in implied_waits(members).items() if each != Waits()} == waits

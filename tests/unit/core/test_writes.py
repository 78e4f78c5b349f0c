"""No client sends a write that deletes or replaces, unless it was judged."""

import ast
import subprocess
from unittest import mock

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.options import AwsOptions
from ansible_collections.nodeready.aws.plugins.module_utils._aws.retries import is_harmless
from ansible_collections.nodeready.aws.plugins.module_utils._aws.session import Aws
from ansible_collections.nodeready.aws.plugins.module_utils._core.code_names import CODE_NAMES
from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._core.findings import ERROR, WARNING, Check, Finding
from ansible_collections.nodeready.aws.plugins.module_utils._core.parallel import parallel_map
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._core.writes import (
    Unjudged,
    Write,
    as_named,
    judge,
    require_cleared,
    verdict,
)
from ansible_collections.nodeready.aws.plugins.module_utils._helm.program import Helm
from ansible_collections.nodeready.aws.plugins.module_utils._kube.client import KubeClient
from ansible_collections.nodeready.aws.plugins.module_utils._kube.transport import Endpoint
from tests.generated.calls import PLUGINS, actions_by_operation
from tests.generated.writes import declared_writes

DELETE = Write(("eks:DeleteAddon",), "", "", {"addon_in_use": "what relies on it"})
NOWHERE = "http://127.0.0.1:1"


class Sent(BaseException):
    pass


def aws(service, operation, **request):
    client = Aws(AwsOptions("a", "b", region="us-east-2", endpoint_url=NOWHERE), Context(Deadline(5)))
    client.client(service).meta.events.register("before-send", mock.Mock(side_effect=Sent))
    client.call(service, operation, **request)


def kube(method, path, **query):
    client = KubeClient(Endpoint(NOWHERE, lambda renew: None), Deadline(5))
    with mock.patch.object(client._transport, "send", side_effect=Sent):
        client.request(method, path, query=query)


def helm(*arguments):
    with mock.patch.object(subprocess, "Popen", side_effect=Sent):
        Helm("helm", {}, Deadline(5)).run(arguments)


GUARDED = {
    "eks:DeleteCluster": lambda: aws("eks", "DeleteCluster", name="ci"),
    "ec2:ModifyVolume": lambda: aws("ec2", "ModifyVolume", VolumeId="vol-1"),  # No feature has this one yet.
    "DELETE namespaces": lambda: kube("DELETE", "/api/v1/namespaces/shop"),
    "PUT deployments/scale": lambda: kube("PUT", "/apis/apps/v1/namespaces/shop/deployments/web/scale"),
    "PATCH nodes": lambda: kube("PATCH", "/api/v1/nodes/one"),
    "POST pods/eviction": lambda: kube("POST", "/api/v1/namespaces/shop/pods/web/eviction"),
    "helm uninstall": lambda: helm("uninstall", "web"),
    "helm upgrade": lambda: helm("upgrade", "--install", "web"),
}


@pytest.mark.parametrize("call", GUARDED)
def test_a_destructive_call_is_sent_only_under_a_clearance_that_names_it(call):
    with pytest.raises(Unjudged, match=call):
        GUARDED[call]()
    with as_named(Write(("eks:DeleteAddon",), "", "")).sending(), pytest.raises(Unjudged):
        GUARDED[call]()
    with as_named(Write((call,), "", "")).sending(), pytest.raises(Sent):
        GUARDED[call]()


@pytest.mark.parametrize(
    "send",
    [
        lambda: aws("eks", "ListClusters"),
        lambda: aws("ec2", "CreateVpc"),
        lambda: kube("POST", "/api/v1/namespaces/shop/configmaps"),
        lambda: kube("DELETE", "/api/v1/namespaces/shop", dryRun="All"),
        lambda: helm("upgrade", "--dry-run=server"),
    ],
)
def test_reads_creations_and_dry_runs_need_none(send):
    with pytest.raises(Sent):
        send()


def test_helm_is_never_given_an_address_with_credentials():
    with pytest.raises(ValueError, match="command line"):
        helm("pull", "--repo=https://ci:pw@charts.example")


@pytest.mark.parametrize(
    ("code", "severity", "ignore", "cleared"),
    [
        ("addon_in_use", WARNING, None, False),
        ("addon_in_use", ERROR, [{"code": "addon_in_use", "object": "other"}], False),
        ("addon_in_use", WARNING, [{"code": "addon_in_use", "object": "coredns"}], True),
        ("addon_setting_unknown", ERROR, None, False),
        ("extended_support", WARNING, None, True),
    ],
)
def test_a_loss_is_a_refusal_whatever_its_check_says(code, severity, ignore, cleared):
    finding = Finding(code, severity, "Addon/coredns", "", "")
    assert verdict([DELETE], [Check.of("a", [finding])], ignore).calls == (set(DELETE.calls) if cleared else set())
    if not cleared:
        with pytest.raises(InputError, match=code):
            judge(Context(Deadline(5)), [DELETE], {"a": lambda: [finding]}, ignore, "")


def test_a_clearance_reaches_the_threads_of_its_block_and_ends_with_it():
    with verdict([DELETE], [], None).sending():
        assert parallel_map(require_cleared, DELETE.calls) == [None]
    with pytest.raises(Unjudged):
        parallel_map(require_cleared, DELETE.calls)


def test_a_write_that_can_lose_something_cannot_clear_itself():
    with pytest.raises(ValueError, match="judged"):
        as_named(DELETE)


def test_the_writes_name_every_destructive_call_of_the_source_and_only_real_codes():
    trees = [ast.parse(path.read_text()) for path in PLUGINS.rglob("*.py")]
    texts = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    called = {name for name in texts & actions_by_operation().keys() if not is_harmless(name)}
    writes = declared_writes().values()
    declared = {call.partition(":")[2] for write in writes for call in write.calls if ":" in call}
    assert "DeleteNodegroup" in called and called == declared
    assert {code for write in writes for code in write.losses} <= set(CODE_NAMES)

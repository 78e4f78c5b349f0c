"""States of AWS that no waiting will change."""

from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._addon.converge import Addon
from ansible_collections.nodeready.aws.plugins.module_utils._addon.plan import WantedAddon
from ansible_collections.nodeready.aws.plugins.module_utils._aws.errors import AwsError
from ansible_collections.nodeready.aws.plugins.module_utils._cluster.delete import delete_cluster
from ansible_collections.nodeready.aws.plugins.module_utils._cluster.wanted import WantedCluster
from ansible_collections.nodeready.aws.plugins.module_utils._wait import Deadline


def task():
    return SimpleNamespace(
        params={"wait": False}, check_mode=False, changed=False, deadline=Deadline(1), progress=lambda line: None
    )


def test_a_failed_cluster_that_was_created_protected_can_be_deleted():
    cluster, sent = {"name": "ci", "status": "FAILED", "deletionProtection": True}, []
    aws = SimpleNamespace(
        find=lambda *args, **params: cluster,
        items=lambda *args, **params: [],
        call=lambda service, operation, **params: sent.append(operation),
    )
    delete_cluster(task(), aws, WantedCluster("ci", deletion_protection=False))
    assert sent == ["DeleteCluster"]


def test_an_association_in_an_addons_way_is_told_at_once():
    def refuse(*args, **params):
        raise AwsError("eks:CreateAddon", "ResourceInUseException", "Association already exists: a-1")

    offer = [{"addonVersions": [{"addonVersion": "v1", "compatibilities": [{"clusterVersion": "1.34"}]}]}]
    aws = SimpleNamespace(find=lambda *args, **params: None, items=lambda *args, **params: offer, call=refuse)
    addon = Addon(task(), aws, {"name": "ci", "version": "1.34"}, WantedAddon("adot", pod_identity={"a": "arn"}))
    with pytest.raises(AwsError, match="Association already exists"):
        addon.converge()

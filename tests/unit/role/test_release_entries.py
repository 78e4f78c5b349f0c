import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._role.release_entries import completed

OFFER = {"namespace": "kube-system", "release": None, "name": "karpenter", "values": {"a": "identity", "b": "identity"}}
CHART = {"name": "app", "chart_ref": "web"}


@pytest.mark.parametrize(
    ("entry", "defaults", "whole"),
    [
        (CHART, {"atomic": True, "chart_repo_url": "u"}, {**CHART, "atomic": True, "chart_repo_url": "u"}),
        (
            {**CHART, "atomic": False, "settle": None},
            {"atomic": True, "settle": 1},
            {**CHART, "atomic": False, "settle": 1},
        ),
        ({"chart_ref": "charts/web"}, {"chart_repo_url": "u"}, {"chart_ref": "charts/web"}),
        (
            {"objects": "o"},
            {"chart_version": "1", "values": {"a": 1}, "atomic": True},
            {"objects": "o", "atomic": True},
        ),
        ({"crds": "upgrade"}, {"skip_crds": True}, {"crds": "upgrade"}),
        ({"release_values": "b: 2"}, {"values": {"a": 1}}, {"values": "b: 2", "base_values": {"a": 1}}),
    ],
)
def test_defaults_lie_beneath_an_entry_where_they_apply(entry, defaults, whole):
    assert completed([entry], defaults) == [whole]


@pytest.mark.parametrize(
    ("entry", "offer", "gets_it"),
    [
        ({"name": "karpenter"}, {}, True),
        ({"chart_ref": "oci://registry.test/karpenter/karpenter"}, {}, True),
        ({"chart_ref": "charts/karpenter-1.8.0.tgz"}, {}, True),
        ({"chart_ref": "oci://registry.test/karpenter/karpenter-crd"}, {}, False),
        ({"name": "karpenter", "namespace": "other"}, {}, False),
        ({"name": "karpenter"}, {"release": "app"}, False),
        ({}, {"release": "app", "name": None}, True),
    ],
)
def test_an_identitys_values_go_to_its_own_chart_alone(entry, offer, gets_it):
    (whole,) = completed([{**CHART, "namespace": "kube-system", **entry}], {"values": {"b": "stated"}}, [OFFER | offer])
    assert whole["base_values"] == {**({"a": "identity"} if gets_it else {}), "b": "stated"}

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._eksctl.convert import convert

from .support import config, refused, refused_in_group


def as_managed(fields):
    return convert(config(f"nodeGroups: [{{name: old, {fields}}}]"), as_managed=True).variables["eks_nodegroups"][0]


def test_unasked_they_are_refused_with_the_faults_inside():
    reasons = refused("nodeGroups: [{name: old, volumeSize: big}]")
    assert reasons.keys() == {"nodeGroups", "nodeGroups[0].volumeSize"}
    assert "eks_eksctl_as_managed" in reasons["nodeGroups"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("instanceType: m6i.large, containerRuntime: containerd", {"instance_types": ["m6i.large"]}),
        (
            "instancesDistribution: {instanceTypes: [a.large, b.large], onDemandPercentageAboveBaseCapacity: 0}",
            {"instance_types": ["a.large", "b.large"], "capacity_type": "SPOT"},
        ),
        (
            "kubeletExtraConfig: {cpuManagerPolicy: static}, clusterDNS: 169.254.20.10, maxPodsPerNode: 30",
            {"kubelet": {"cpuManagerPolicy": "static", "clusterDNS": ["169.254.20.10"], "maxPods": 30}},
        ),
    ],
)
def test_their_own_fields_become_options(fields, expected):
    assert as_managed(fields).items() >= expected.items()


@pytest.mark.parametrize(
    "fields",
    [
        "instancesDistribution: {onDemandPercentageAboveBaseCapacity: 50}",
        "instancesDistribution: {onDemandBaseCapacity: 1, onDemandPercentageAboveBaseCapacity: 0}",
        "targetGroupARNs: [arn]",
    ],
)
def test_what_no_managed_group_can_do_is_refused(fields):
    with pytest.raises(InputError, match=fields.partition(":")[0]):
        as_managed(fields)


def test_a_managed_group_does_not_take_their_fields():
    assert refused_in_group("kubeletExtraConfig: {a: 1}") == ["kubeletExtraConfig"]

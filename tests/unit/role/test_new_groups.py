import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.instance_types import InstanceType
from ansible_collections.nodeready.aws.plugins.module_utils._role.new_groups import matching_types

OFFERED = [
    InstanceType("m5.xlarge", "amd64", 4, 16384, 0, 58),
    InstanceType("m4.xlarge", "amd64", 4, 16384, 0, 58, is_current=False),
    InstanceType("c5.xlarge", "amd64", 4, 8192, 0, 58),
    InstanceType("m7g.xlarge", "arm64", 4, 16384, 0, 58),
    InstanceType("g5.xlarge", "amd64", 4, 16384, 1, 58),
    InstanceType("inf2.xlarge", "amd64", 4, 16384, 0, 58),
]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ({"vcpus": 4}, ["c5.xlarge", "m5.xlarge"]),
        ({"vcpus": 4, "memory_mib": 16384, "gpus": 0}, ["m5.xlarge"]),
        ({"architecture": "arm64"}, ["m7g.xlarge"]),
        ({"gpus": 1}, ["g5.xlarge"]),
        ({"vcpus": 3}, []),
    ],
)
def test_a_selector_finds_current_types_that_share_an_image(selector, expected):
    assert matching_types(OFFERED, selector) == expected

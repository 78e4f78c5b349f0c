import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._role import billed


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"csi": {"driver": "ebs.csi.eks.amazonaws.com", "volumeHandle": "vol-1"}}, "vol-1"),
        ({"awsElasticBlockStore": {"volumeID": "aws://us-east-2a/vol-2"}}, "vol-2"),
        ({"csi": {"driver": "efs.csi.aws.com", "volumeHandle": "fs-1"}}, None),
        ({"hostPath": {"path": "/data"}}, None),
    ],
)
def test_only_ebs_volumes_are_orphans(spec, expected):
    assert billed.ebs_volume({"spec": spec}) == expected

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._role.export.owners import other_owners
from ansible_collections.nodeready.aws.plugins.module_utils._role.export.survey import Group, Survey


@pytest.mark.parametrize(
    ("name", "tags", "said"),
    [
        ("general", {"team": "shop"}, []),
        ("general", {"aws:cloudformation:stack-name": "nodes"}, ["stack nodes still owns AWS::EKS::Nodegroup general"]),
        ("general", {"ManagedBy": "Terraform"}, ["aws_eks_cluster, aws_eks_node_group out of its state"]),
        ("general-20250101120000123400000011", {}, ["Terraform may still own general-2025"]),
    ],
)
def test_an_owner_is_known_by_its_marks(name, tags, said):
    group = Group({"nodegroupName": name, "nodeRole": "arn:aws:iam::111122223333:role/node", "tags": tags})
    warnings = other_owners(Survey({"name": "ci"}, {name: group}))
    assert all(part in each for part, each in zip(said, warnings, strict=True))

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.policies import lets_assume

EC2 = {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
ALL_BUT = {"Effect": "Allow", "Principal": EC2["Principal"]}


@pytest.mark.parametrize(
    ("statement", "trusts"),
    [
        (EC2, True),
        ({**EC2, "Principal": {"Service": ["eks.amazonaws.com", "ec2.amazonaws.com.cn"]}, "Action": ["STS:*"]}, True),
        ({**EC2, "Principal": "*"}, True),
        ({**EC2, "Principal": {"AWS": "*"}}, True),
        ({**ALL_BUT, "NotAction": "sts:TagSession"}, True),
        ({**ALL_BUT, "NotAction": "sts:Assume*"}, False),
        ({**EC2, "Effect": "Deny"}, False),
        ({**EC2, "Action": "sts:TagSession"}, False),
        ({**EC2, "Principal": {"Service": "eks.amazonaws.com"}}, False),
        ({**EC2, "Principal": {"AWS": "arn:aws:iam::123456789012:root"}}, False),
    ],
)
def test_who_may_assume_a_role(statement, trusts):
    assert lets_assume([statement], "ec2") is trusts

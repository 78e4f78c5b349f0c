"""The role's variables, parsed as eks_plan parses them."""

from tests.eksctl.parsers import parse_as_role


def role_spec(**options):
    return parse_as_role({"eks_cluster_name": "ci", **{f"eks_{name}": value for name, value in options.items()}})

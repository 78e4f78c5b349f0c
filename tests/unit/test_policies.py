"""The generated IAM policies miss no call, and give a reader no right to write."""

import ast
import json

from tests.generated.calls import IAM_PREFIXES, PLUGINS, SERVICES, actions_by_operation, module_actions
from tests.generated.policies import POLICIES, policy


def actions(name):
    return {action for statement in json.loads(policy(name))["Statement"] for action in statement["Action"]}


def test_every_call_names_its_operation_in_a_way_that_the_generator_finds():
    stated = set()
    for source in PLUGINS.rglob("*.py"):
        for call in ast.walk(ast.parse(source.read_text())):
            if (
                isinstance(call, ast.Call)
                and getattr(call.func, "attr", "") in ("call", "find", "items")
                and call.args[1:]
            ):
                service, operation = (getattr(each, "value", None) for each in call.args[:2])
                if service in SERVICES:
                    assert not isinstance(call.args[1], (ast.JoinedStr, ast.BinOp)), f"{source}:{call.lineno}"
                    stated |= {(service, operation)} if operation in actions_by_operation() else set()
    assert ("freetier", "GetAccountPlanState") in stated
    needed = {f"{IAM_PREFIXES.get(service, service)}:{operation}" for service, operation in stated}
    assert needed - actions("role") - actions("key") == {"sts:GetCallerIdentity"}


def test_each_module_has_a_policy_and_those_that_write_nothing_in_aws_get_only_reads():
    assert sorted(module for name, modules in POLICIES.items() if name != "role" for module in modules) == sorted(
        {*POLICIES["role"], "eks_kms_key"} - {"eks_plan", "eks_export"}
    )
    for name in ("gate", "doctor"):
        assert [each["Sid"] for each in json.loads(policy(name))["Statement"]] == ["Reads"]
    assert module_actions("eks_cluster_info") >= {"eks:DescribeCluster", "eks:ListClusters"}
    assert "eks:CreateCluster" not in module_actions("eks_cluster_info")


def test_the_roles_policy_fits_the_limit_of_a_managed_policy():
    assert len("".join(policy("role").split())) <= 6144

"""The playbook of docs/guides/production.md, under the documented policy."""

import json
from collections import defaultdict

import pytest

from tests.iam import allowed
from tests.iam.requests import requests_of

from ..gate.helpers import PERMISSIONS
from ..role.support import passed, whole_account
from .support import playbooks_of, repository

CONTROLLER = "aws-load-balancer-controller"
TAGS = {"CostCenter": "42", "Environment": "prod"}


@pytest.mark.timeout(900)
def test_it_makes_a_cluster_changes_nothing_the_second_time_and_leaves_nothing(sandbox, playbook, tmp_path):
    (guide,) = playbooks_of("production.md")
    admins = sandbox.role("platform-admins", "ec2.amazonaws.com", [])
    sandbox.demand_implicit_actions()
    caller = sandbox.add_user("pipeline", (PERMISSIONS / "role-policy.json").read_text())
    before, made, tags = whole_account(sandbox), [], defaultdict(dict)

    with repository(tmp_path, CONTROLLER, "3.5.0") as url:

        def run(*flags, **more):
            made.extend(each for each in sandbox.calls if each.caller == caller.arn)
            sandbox.calls.clear()
            stated = {"admin_role": admins, "charts_url": url, **more}
            result = passed(playbook(guide, *flags, vars=stated, env=caller.env))
            assert [call.operation for call in sandbox.calls if call.status == 403] == []
            return result

        assert "create Pod Identity association" in run("--check").output and sandbox.calls.writes == []
        assert "Verified: yes" in run().output
        cluster = sandbox.cluster("prod")
        assert CONTROLLER in cluster.helm("list", "--namespace", "kube-system", "--deployed", check=True).stdout
        filters = [{"Name": f"tag:{key}", "Values": [value]} for key, value in TAGS.items()]
        ec2 = sandbox.client("ec2")
        assert len(ec2.describe_instances(Filters=filters)["Reservations"]) == len(cluster.nodes()) == 3
        assert len(ec2.describe_nat_gateways(Filter=filters)["NatGateways"]) == 3
        for each in ec2.describe_tags()["Tags"]:
            tags[each["ResourceId"]][each["Key"]] = each["Value"]
        assert run().changed == 0 and sandbox.calls.writes == []

        absent = {"eks_state": "absent", "eks_deletion_protection": False}
        assert "delete network prod" in run("--check", **absent).output and sandbox.calls.writes == []
        assert "/aws/eks/prod/cluster stays" in run(**absent).output
        assert whole_account(sandbox) - before == {"/aws/eks/prod/cluster"}
        run(**absent, eks_orphans="delete", eks_delete_log_group=True)
    calls = [each for each in (*made, *sandbox.calls) if each.caller == caller.arn]
    assert whole_account(sandbox) == before
    assert_kept_to_its_cluster(sandbox.account_id, calls, tags)


def assert_kept_to_its_cluster(account, calls, tags):
    """An evaluator allows every call that was made, and no write to the same things of a cluster `staging`."""
    guard = (
        (PERMISSIONS / "one-cluster-policy.json").read_text().replace("CLUSTER", "prod").replace("REGION", "us-east-2")
    )
    policies = [json.loads((PERMISSIONS / "role-policy.json").read_text()), json.loads(guard)]
    assert all(len(json.dumps(each, separators=(",", ":"))) <= 6144 for each in policies), "IAM's limit"
    asked = (x for call in calls if call.service != "sts" for x in requests_of(call, account, tags))
    own = sorted({json.dumps(each) for each in asked})
    others = [each.replace("prod", "staging") for each in own if "prod" in each]
    verdicts = allowed(account, policies, [json.loads(each) for each in (*own, *others)])
    assert [each for each, is_allowed in zip(own, verdicts, strict=False) if not is_allowed] == []
    assert [each for each, is_allowed in zip(others, verdicts[len(own) :], strict=True) if is_allowed] == []
    assert len(others) > 80, (len(own), len(others))

"""The role works where the user has said, and stops for a name that is nearly one of its own."""

import pytest
import yaml

from tests.sandbox import CHARTS

from ..doctor.test_fleet import REGIONS, abroad
from .support import PLAYBOOK, passed, variables

GONE = {"eks_state": "absent", "eks_confirm_delete": "ci"}


@pytest.fixture
def staging(sandbox, tmp_path, monkeypatch):
    """The profile `staging`, beside the keys of the environment."""
    user = sandbox.add_user("staging")
    keys = f"aws_access_key_id={user.access_key}\naws_secret_access_key={user.secret_key}"
    (tmp_path / "credentials").write_text(f"[staging]\n{keys}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    return user


def refused(sandbox, playbook, stated):
    result = playbook(PLAYBOOK, vars=stated)
    assert result.rc and not sandbox.calls.writes, result.output
    return " ".join(result.output.split())


def test_the_profile_is_used_in_every_step_and_in_the_kubeconfig(sandbox, playbook, staging, tmp_path):
    sandbox.timing.instant()
    values = yaml.safe_load("{schema: {from: 2024-04-01}}")
    release = {"name": "app", "namespace": "default", "chart_ref": str(CHARTS / "web"), "check_images": False}
    file, kubeconfig = tmp_path / "releases.yml", tmp_path / "kubeconfig"
    file.write_text(yaml.safe_dump({"eks_releases": [{**release, "values": values}]}))
    stated = variables(sandbox, eks_profile="staging", eks_account=sandbox.account_id, eks_kubeconfig=str(kubeconfig))

    made = passed(playbook(PLAYBOOK, "-e", f"@{file}", vars=stated, timeout=300))
    assert f"Cluster ci in us-east-2 of account {sandbox.account_id} (profile staging)" in made.output
    assert "staging" in str(yaml.safe_load(kubeconfig.read_text())["users"])
    assert "2024-04-01" in sandbox.cluster("ci").helm("get", "values", "app").stdout
    passed(playbook(PLAYBOOK, vars={**stated, **GONE}, timeout=300))
    assert sandbox.calls.named("DeleteCluster") and {call.caller for call in sandbox.calls} == {staging.arn}


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ({**GONE, "eks_account": "999999999999"}, "eks_account is 999999999999, but the credentials are those of"),
        ({**GONE, "eks_profile": "stagin"}, "(stagin) could not be found"),
        ({**GONE, "eks_region": ""}, "eks_region is blank"),
        ({"eks_stat": "absent"}, "Variable/eks_stat: It is not read. Did you mean eks_state?"),
        ({"eks_public_access_cidr": "203.0.113.0/24"}, "Did you mean eks_public_access_cidrs?"),
        ({**GONE, "eks_orphan": "fail"}, "Did you mean eks_orphans?"),
        ({"eks_version": "one"}, "eks_version"),
    ],
)
def test_a_slip_stops_the_run_before_any_write(sandbox, playbook, slip, cause):
    sandbox.create_cluster("ci", kubernetes=False)
    assert cause in refused(sandbox, playbook, variables(sandbox, **slip))


def test_a_variable_of_ones_own_can_be_let_through(sandbox, playbook):
    own = {"eks_stat": "mine", "eks_ignore": [{"code": "variable_misspelt", "object": "eks_stat"}]}
    passed(playbook(PLAYBOOK, "--check", vars=variables(sandbox, **own)))


def test_node_subnets_alone_make_no_network(sandbox, playbook):
    stated = {"eks_cluster_name": "ci", "eks_node_subnets": sandbox.subnets}
    assert "eks_node_subnets" in refused(sandbox, playbook, stated)


def test_a_dropped_region_makes_no_twin(sandbox, playbook):
    sandbox.kubernetes = False
    abroad(sandbox, "ci")
    sandbox.calls.clear()
    output = refused(sandbox, playbook, variables(sandbox))
    assert "[cluster_elsewhere]" in output and f"there is one in {REGIONS[1]}" in output
    passed(playbook(PLAYBOOK, "--check", vars=variables(sandbox, eks_region=sandbox.region)))


def test_a_password_that_is_part_of_the_name_does_not_spoil_the_plan(sandbox, playbook):
    values = {"password": "postgres", "token": "present", "apiKey": "dev2024"}
    releases = [{"name": "db", "namespace": "default", "chart_ref": str(CHARTS / "web"), "values": values}]
    stated = variables(sandbox, eks_cluster_name="postgres-dev2024", eks_releases=releases)
    assert "create cluster postgres-dev2024" in passed(playbook(PLAYBOOK, "--check", vars=stated)).output

import json
import os
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
import yaml

from tests.support.modules import succeeds

NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kube" / "config"


def user_in(path):
    return yaml.safe_load(path.read_text())["users"][0]["user"]


def helm_list(cluster, path, **env):
    return cluster.helm("list", kubeconfig=path, env={**os.environ, **env})


@pytest.mark.main
def test_helm_gets_in_with_nothing_but_the_file_and_the_credentials(sandbox, cluster, path, tmp_path):
    written = succeeds("eks_kubeconfig", cluster_name="test", path=str(path))
    assert (written["auth"], written["changed"], "kubeconfig" in written) == ("exec", True, False)
    assert not succeeds("eks_kubeconfig", cluster_name="test", path=str(path))["changed"]
    text = path.read_text()
    assert sandbox.owner.access_key not in text and sandbox.owner.secret_key not in text
    assert helm_list(cluster, path, PATH="", PYTHONPATH="", AWS_REGION="cn-north-1", AWS_PROFILE="").returncode == 0

    # Every use signs anew, which is why the file lasts. A json.py in the working directory is not imported.
    (tmp_path / "json.py").write_text("raise SystemExit('imported from the working directory')")
    helper = user_in(path)["exec"]
    before = datetime.now(timezone.utc).replace(microsecond=0)
    printed = subprocess.run([helper["command"], *helper["args"]], cwd=tmp_path, capture_output=True, check=True)
    expires = datetime.fromisoformat(json.loads(printed.stdout)["status"]["expirationTimestamp"])
    assert before + timedelta(minutes=14) <= expires <= datetime.now(timezone.utc) + timedelta(minutes=14)

    refused = helm_list(cluster, path, **NO_KEYS)
    assert "nodeready.aws cannot sign a token for cluster test" in refused.stderr
    assert "Traceback" not in refused.stderr


@pytest.mark.parametrize("profile", ["ci", "default"])
def test_a_pinned_profile_wins_over_ambient_keys_and_profiles(sandbox, cluster, path, tmp_path, monkeypatch, profile):
    stranger, credentials = sandbox.add_user("stranger"), tmp_path / "credentials"
    credentials.write_text(
        "".join(
            f"[{name}]\naws_access_key_id={who.access_key}\naws_secret_access_key={who.secret_key}\n"
            for name, who in [(profile, sandbox.owner), ("stranger", stranger)]
        )
    )
    with monkeypatch.context() as task:
        for name in NO_KEYS:
            task.delenv(name)
        task.setenv("AWS_SHARED_CREDENTIALS_FILE", str(credentials))
        succeeds(
            "eks_kubeconfig", cluster_name="test", path=str(path), profile=None if profile == "default" else profile
        )
    assert f"--profile={profile}" in user_in(path)["exec"]["args"]
    listed = helm_list(cluster, path, **stranger.env, AWS_PROFILE="stranger")
    assert listed.returncode == 0, listed.stderr


def test_keys_given_as_options_yield_a_token_that_works_until_it_expires(sandbox, cluster, path):
    admin = sandbox.add_role_session("admin")
    grant = [{"policy": "AmazonEKSClusterAdminPolicy"}]
    succeeds("eks_access_entry", cluster_name="test", principal_arn=admin.iam_arn, access_policies=grant)
    task = {"cluster_name": "test", **admin.credentials}
    written = succeeds("eks_kubeconfig", path=str(path), diff=True, **task)
    assert written["auth"] == "token" and written["expires_at"] in written["warnings"][0]
    assert user_in(path)["token"] not in json.dumps(written) and admin.secret_key not in path.read_text()
    assert not succeeds("eks_kubeconfig", path=str(path), **task)["changed"]
    cluster.wait(lambda: helm_list(cluster, path, **NO_KEYS).returncode == 0, "the grant to apply")

    returned = succeeds("eks_kubeconfig", cluster_name="test", auth="token")
    assert not returned["changed"] and returned["warnings"] == []
    path.write_text(json.dumps(returned["kubeconfig"]))
    sandbox.timing.clock_offset = 3600
    assert helm_list(cluster, path).returncode != 0


def test_the_entry_can_be_removed_after_the_cluster_is_gone(sandbox, path):
    sandbox.create_cluster("test", kubernetes=False)
    succeeds("eks_kubeconfig", cluster_name="test", path=str(path), context="mine", namespace="shop")
    succeeds("eks_cluster", name="test", state="absent")
    assert succeeds("eks_kubeconfig", cluster_name="test", path=str(path), state="absent")["changed"]
    assert os.listdir(path.parent) == []


def test_a_playbook_tells_inherited_keys_from_those_of_the_environment_keyword(sandbox, playbook):
    sandbox.create_cluster("test", kubernetes=False)
    keys = {name: os.environ[name] for name in NO_KEYS}
    environments = {"repeated": keys, "own": sandbox.add_user("ci").env}
    tasks = [
        {"nodeready.aws.eks_kubeconfig": {"cluster_name": "test", "path": f"~/{name}"}, "environment": environment}
        for name, environment in environments.items()
    ]
    result = playbook(tasks)
    assert result.rc == 0, result.output
    assert {name: list(user_in(Path.home() / name)) for name in environments} == {
        "repeated": ["exec"],
        "own": ["token"],
    }

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.secret_marks import (
    has_credentials,
    is_secret_key,
    secrets_in,
    split_login,
)

SECRET_KEYS = """password adminPassword PGPASSWORD admin-password db_pass passwordHash clientSecret secret token
    botToken apiKey API_KEY licenseKey secretAccessKey privateKey tls.key client-key-data
    DB_PASSWORD_PROD OPENAI_KEY SLACK_WEBHOOK_URL credentials dsn Authorization --token"""
OTHER_KEYS = """SSH_PUBLIC_KEY DB_PASSWORD_FILE MIN_PASSWORD_LENGTH ec2_ssh_key
    secretName existingSecret passwordKey userKey imagePullSecrets secretKeyRef
    automountServiceAccountToken tokenFile passwordFile key topologyKey http_tokens usePassword token_url bypass
    name createSecret"""


@pytest.mark.parametrize("key", [*SECRET_KEYS.split(), *OTHER_KEYS.split()])
def test_which_keys_hold_a_secret(key):
    assert is_secret_key(key) == (key in SECRET_KEYS.split())


@pytest.mark.parametrize(
    "data",
    [
        {"db": {"password": "hunter2"}},
        {"credentials": {"aws": ["hunter2"], "name": "creds", "type": "static"}},
        {"env": [{"name": "DB_PASSWORD", "value": "hunter2"}, {"name": "MODE", "value": "fast"}]},
        {"args": ["--token", "hunter2", "--mode", "fast"]},
        {"args": ["--client-secret=hunter2"]},
        {"config": 'host = db\npassword = "hunter2"\n'},
        {"config": '{"db": {"password":"hunter2"}}'},
        "export API_KEY=hunter2; run --fast",
        "https://ci@corp.example:hunter2@host/charts",
        "https://hunter2@host/charts",
        "https://host/charts?private_token=hunter2&ref=main",
        "ci:hunter2@registry.example/app",
        "Bearer hunter2hunter2",
    ],
    ids=str,
)
def test_a_secret_is_found_and_nothing_beside_it(data):
    found = set(secrets_in(data))
    assert found and all("hunter2" in each for each in found), found


@pytest.mark.parametrize(
    "data",
    [
        {"password": "", "token": None, "secret": True, "apiKey": "${API_KEY}", "tls": {"privateKey": "/tls/tls.key"}},
        {"secret": {"secretName": "tls", "defaultMode": 420, "items": [{"key": "a", "path": "b"}]}},
        "arn:aws:secretsmanager:us-east-2:123456789012:secret:prod/db",
        "oci://registry.example:5000/app@sha256:" + "0" * 64,
        "app:1.0@sha256:" + "0" * 64,
        "https://a.example:443/x@y",
        "sso:alice@corp.example",
    ],
    ids=str,
)
def test_what_only_refers_to_a_secret_is_none(data):
    assert list(secrets_in(data)) == []


@pytest.mark.parametrize("login", ["ci:pw", "ci@corp.example:p@w", "ci:p/w#x?y", "ci:two words", "token", ""])
def test_a_login_of_any_shape_is_taken_out_of_an_address(login):
    address = f"https://{login}{'@' if login else ''}host:8443/charts"
    assert (split_login(address), has_credentials(address)) == (("https://host:8443/charts", login), bool(login))

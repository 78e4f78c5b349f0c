import base64
from datetime import datetime, timedelta, timezone

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.token import TOKEN_LIFETIME, Token
from ansible_collections.nodeready.aws.plugins.module_utils._kubeconfig.credentials import (
    exist_only_in_task,
    token_to_embed,
)

NOW = datetime(2026, 1, 1, 12, tzinfo=timezone.utc)
KEYS = {"AWS_ACCESS_KEY_ID": "ONE", "AWS_SECRET_ACCESS_KEY": "secret"}


@pytest.mark.parametrize(
    ("provider", "key", "environ", "of_task", "expected"),
    [
        ("explicit", "ONE", KEYS, [], False),
        ("explicit", "ONE", KEYS, ["AWS_REGION"], False),
        ("explicit", "ONE", {"AWS_ACCESS_KEY": "ONE"}, [], False),
        ("explicit", "ONE", {}, [], True),
        ("explicit", "TWO", KEYS, [], True),
        ("explicit", "ONE", KEYS, list(KEYS), True),
        ("shared-credentials-file", "", {"AWS_PROFILE": "ci"}, ["AWS_PROFILE"], False),
        ("assume-role", "", {"AWS_ACCESS_KEY_ID": ""}, ["AWS_ACCESS_KEY_ID"], False),
        ("iam-role", "", {}, [], False),
        ("assume-role-with-web-identity", "", {"AWS_ROLE_ARN": "arn"}, [], False),
        ("assume-role-with-web-identity", "", {"AWS_ROLE_ARN": "arn"}, ["AWS_ROLE_ARN"], True),
    ],
)
def test_which_credentials_helm_would_not_find(provider, key, environ, of_task, expected):
    assert exist_only_in_task(provider, key, environ, of_task) is expected


def token(key="ONE", age=0):
    signed = NOW - timedelta(minutes=age)
    url = f"https://sts.example/?X-Amz-Credential={key}&X-Amz-Date={signed:%Y%m%dT%H%M%SZ}"
    return Token("k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("="), signed + TOKEN_LIFETIME)


def test_a_young_token_is_kept_with_its_own_expiry():
    assert token_to_embed(token(age=4).value, token()) == token(age=4)


@pytest.mark.parametrize("stored", [token(age=5).value, token(age=-5).value, token("TWO").value, "a.b", "", None])
def test_any_other_token_is_replaced(stored):
    assert token_to_embed(stored, token()) == token()

import base64
import json
import random
import string
import sys
from urllib.parse import quote

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.secrets import (
    MASK,
    disclose,
    remember,
    scrub,
    scrubbed,
)


def test_no_long_piece_of_a_secret_survives_cutting_wrapping_or_escaping():
    for seed in range(200):
        rng = random.Random(seed)
        secret = "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randint(24, 200)))
        remember(secret + "\n")
        cut = rng.randint(12, len(secret) - 12)
        for shown in (secret[:cut] + "...", secret[cut:], repr(secret.encode()), quote(f"a b{secret}\n")):
            masked = scrub(f"Invalid header value {shown}.")
            assert masked.startswith("Invalid header value "), seed
            assert not any(secret[start : start + 6] in masked for start in range(len(secret) - 5)), seed


@pytest.mark.parametrize(
    "text",
    [
        "Invalid header value b'Bearer hunter2hunter2\\n'",
        "token k8s-aws-v1.hunter2hunter2 was refused",
        "eyJhbGciOiJSUzI1NiJ9.hunter2hunter2.c2ln",
        'Failed to connect to proxy URL: "http://ci:hunter2@proxy:3128"',
        "GET /?X-Amz-Security-Token=hunter2&X-Amz-Signature=hunter2",
        "Readiness probe failed: host=db password=hunter2 API_KEY=hunter2 /ready?token=hunter2",
        '{"SecretAccessKey": "hunter2hunter2hunter2"}',
        "a: ghp_hunter2hunter2hunter2 b: xoxb-1-hunter2hunter2hunter2",
        "https://hooks.slack.com/services/T0/B0/hunter2",
        "-----BEGIN EC PRIVATE KEY----- hunter2 -----END EC PRIVATE KEY-----",
    ],
)
def test_what_is_shaped_like_a_secret_is_masked_though_it_was_never_loaded(text):
    assert "hunter2" not in scrub(text)


def test_ordinary_messages_stay_whole():
    text = "Basic authentication at https://a.example:443/x@y failed for arn:aws:iam::123456789012:role/session_token."
    assert scrub(text) == text


@pytest.mark.parametrize("secret", ["root", "hunter2", "correct horse battery", 'p"w/&x', "long-enough-for-fragments"])
def test_a_secret_is_masked_in_data_and_in_each_of_its_encodings(secret):
    remember(secret)
    forms = [secret, json.dumps(secret)[1:-1], quote(secret, safe=""), base64.b64encode(secret.encode()).decode()]
    assert scrubbed({"data": [f"x={form};" for form in forms]}) == {"data": [f"x={MASK};"] * 4}


def test_names_survive_a_secret_that_resembles_or_equals_them():
    remember("production-main-2024!", "grafana", "root", "#!/bin/bash\nyum install kubelet\n", "error")
    disclose("grafana")
    result = {"arn": "cluster/production-main", "msg": "grafana needs a chroot; install kubelet", "severity": "error"}
    assert scrubbed(result) == result
    assert scrubbed({"password": "grafana", "pin": {"token": 1}}) == {"password": MASK, "pin": {"token": MASK}}


def test_time_grows_with_the_text_and_not_with_its_square():
    def steps(size):
        remember(*(f"{number:020}-secret" for number in range(size)))
        calls = []
        sys.setprofile(lambda frame, event, argument: calls.append(event))
        try:
            scrub("an-ordinary-long-word " * size)
        finally:
            sys.setprofile(None)
        return len(calls)

    small = steps(200)
    assert steps(2000) < 15 * small

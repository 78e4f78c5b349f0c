import random

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.images import AL2023, BOTTLEROCKET
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.template.user_data import (
    compose_user_data,
    includes,
    split_user_data,
    user_data_meaning,
)

CLUSTER = {
    "name": "ci",
    "endpoint": "https://ci.example",
    "certificateAuthority": {"data": "Q0E="},
    "kubernetesNetworkConfig": {"serviceIpv4Cidr": "172.20.0.0/16"},
}
WORDS = ["--nodeready", "é", "'", '"', "$HOME", "\\", "#", "a=b", "Content-Type: text/plain", "[x]"]


@pytest.mark.parametrize("seed", range(40))
def test_what_is_composed_is_read_back_with_the_same_meaning(seed):
    chance = random.Random(seed)
    words = chance.choices(WORDS, k=6)
    quoted = " ".join(words).replace("\\", "\\\\").replace('"', '\\"')
    texts = {AL2023: "\n".join(["#!/bin/sh", *words]), BOTTLEROCKET: f'[settings]\nmotd = "{quoted}"\n'}
    kubelet = chance.choice([{}, {"maxPods": chance.randint(1, 250), "evictionHard": {"memory.available": "5%"}}])
    for family, text in texts.items():
        found, fields = split_user_data(
            family, compose_user_data(family, text, kubelet, chance.choice([None, CLUSTER]))
        )
        assert (user_data_meaning(family, found), fields) == (user_data_meaning(family, text), kubelet)


ARCHIVE = "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: {}\n\n{}\n--b--\n"
THEIR_CONFIG = ARCHIVE.format(
    "application/node.eks.aws",
    "{apiVersion: node.eks.aws/v1alpha1, kind: NodeConfig, spec: {cluster: {}, kubelet: {config: {maxPods: 20}}}}",
)


@pytest.mark.parametrize(
    ("family", "text", "user_data", "kubelet", "expected"),
    [
        ("AL2023", THEIR_CONFIG, "", {"maxPods": 20}, True),
        ("AL2023", THEIR_CONFIG, "", {"maxPods": 21}, False),
        ("AL2023", THEIR_CONFIG, "#!/bin/bash\nls", {}, False),
        ("AL2", ARCHIVE.format("text/x-shellscript", "ls"), "#!/bin/bash\nls", {}, True),
        ("AL2", ARCHIVE.format("text/x-shellscript", "ls -l"), "#!/bin/bash\nls", {}, False),
        ("BOTTLEROCKET", "[settings]\nmotd = 'hi'\nkubernetes.max-pods = 20", "", {"maxPods": 20}, True),
        ("BOTTLEROCKET", "[settings]\nmotd = 'hi'", "[settings]\nmotd = 'bye'", {}, False),
        ("CUSTOM", "anything", "anything\n", {}, True),
        ("CUSTOM", "anything", "", {}, True),
        ("CUSTOM", "anything", "else", {}, False),
    ],
)
def test_anothers_user_data_may_hold_more_than_is_stated(family, text, user_data, kubelet, expected):
    assert includes(family, text, user_data, kubelet) is expected

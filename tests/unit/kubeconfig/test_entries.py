"""What other tools wrote stays as it is, or comes back."""

import copy
from dataclasses import replace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kubeconfig.entries import (
    Access,
    entry,
    with_access,
    without_access,
)

ARN = "arn:aws:eks:us-east-2:123456789012:cluster/ci"
LIVE = {"server": "https://ci.example", "certificate-authority-data": "Q0E="}
ACCESS = Access(ARN, "ci", LIVE["server"], LIVE["certificate-authority-data"], {"token": "ours"})
CLUSTERS = {
    "current": LIVE,
    "stale": {"server": "https://old.example", "certificate-authority-data": "T0xE"},
    "tunnel": {"server": "https://localhost:8443", "insecure-skip-tls-verify": True},
    "proxied": {**LIVE, "proxy-url": "http://proxy.example"},
}


def of_the_aws_cli(cluster=LIVE, **context):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": ARN,
        "clusters": [{"name": ARN, "cluster": cluster}],
        "contexts": [{"name": ARN, "context": {"cluster": ARN, "user": ARN, **context}}],
        "users": [{"name": ARN, "user": {"exec": {"command": "aws"}}}],
    }


def add(document, **changes):
    return with_access(document, replace(ACCESS, **changes), make_current=False)


def resolved(document, name):
    context = entry(document, "contexts", name)
    return entry(document, "clusters", context["cluster"]), entry(document, "users", context["user"])


@pytest.mark.parametrize("cluster", CLUSTERS.values(), ids=CLUSTERS)
def test_a_context_beside_that_of_the_aws_cli_leaves_it_alone(cluster):
    theirs = of_the_aws_cli(cluster)
    untouched = copy.deepcopy(theirs)
    added = add(theirs)
    assert resolved(added, ARN) == resolved(untouched, ARN)
    proxy = {key: value for key, value in cluster.items() if key == "proxy-url"}
    assert resolved(added, "ci") == ({**LIVE, **proxy}, {"token": "ours"})
    assert add(added) == added
    assert without_access(added, ARN, None) == untouched == theirs


@pytest.mark.parametrize("cluster", CLUSTERS.values(), ids=CLUSTERS)
@pytest.mark.parametrize("context", [{}, {"namespace": "shop", "extensions": [{"name": "mine", "extension": {}}]}])
def test_a_context_that_was_taken_over_is_given_back(cluster, context):
    theirs = of_the_aws_cli(cluster, **context)
    added = add(add(theirs, context=ARN), context=ARN, namespace="ci", server="https://new.example")
    assert (resolved(added, ARN)[0]["server"], resolved(added, ARN)[1]) == ("https://new.example", {"token": "ours"})
    assert add(added, context=ARN, namespace="ci", server="https://new.example") == added
    assert without_access(added, ARN, None) == theirs


@pytest.mark.parametrize("cluster", CLUSTERS.values(), ids=CLUSTERS)
def test_a_cluster_entry_that_no_context_of_this_file_uses_stays(cluster):
    theirs = {**of_the_aws_cli(cluster), "contexts": []}
    assert without_access(add(theirs), ARN, None) == theirs


def test_every_context_of_ours_follows_a_cluster_that_was_made_again():
    added = add(add(of_the_aws_cli(), context="one"), context="two", server="https://new.example")
    servers = [resolved(added, name)[0]["server"] for name in (ARN, "one", "two")]
    assert servers == [LIVE["server"], "https://new.example", "https://new.example"]


def test_a_context_that_the_aws_cli_wrote_over_ours_stays_and_our_user_goes():
    theirs = of_the_aws_cli()
    mixed = {**theirs, "users": [*add({}, context=ARN)["users"], *theirs["users"]]}
    assert without_access(mixed, ARN, None) == theirs


def test_removal_leaves_no_current_context_rather_than_one_of_another_cluster():
    added = with_access(of_the_aws_cli(), ACCESS, make_current=True)
    assert (added["current-context"], without_access(added, ARN, None)["current-context"]) == ("ci", "")

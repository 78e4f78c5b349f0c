import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._chart.observe.last_words import LastWords
from ansible_collections.nodeready.aws.plugins.module_utils._doctor.census import Census, Identities, Identity
from ansible_collections.nodeready.aws.plugins.module_utils._doctor.checks.identities import Chains
from ansible_collections.nodeready.aws.plugins.module_utils._health.snapshot import Snapshot
from ansible_collections.nodeready.aws.plugins.module_utils._identity.spec import IRSA, IdentitySpec
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node, Placement, Pod

GONE = {("shop", "default"): Identity(IdentitySpec("shop", "default", method=IRSA, role_arn="gone"))}
IMDS = "operation error ec2imds: GetMetadata, context deadline exceeded"


@pytest.mark.parametrize(
    ("log", "known", "pod", "code"),
    [
        (IMDS, {"closed_metadata": ["a"]}, {}, "metadata_unreachable"),
        (IMDS, {}, {}, None),
        (IMDS, {"closed_metadata": ["a"]}, {"placement": Placement(host_network=True)}, None),
        ("EC2 metadata disabled, skipping\nFATAL: failed to migrate", {"closed_metadata": ["a"]}, {}, None),
        ("Unable to locate credentials", {"is_complete": True}, {}, "identity_missing"),
        ("Unable to locate credentials", {}, {}, None),
        ("Unable to locate credentials", {"is_complete": True}, {"has_aws_identity": True}, None),
        ("could not load credentials from /etc/db", {"is_complete": True}, {}, None),
        ("", {"given": GONE}, {}, "identity_role_missing"),
        ("AccessDenied", {"given": GONE}, {}, "identity_role_missing"),
        ("relation users does not exist", {"given": GONE}, {}, None),
    ],
)
def test_a_link_is_the_cause_of_a_crash_only_if_its_log_allows(log, known, pod, code):
    pod = Pod("shop", "web", node_name="a", **pod)
    census = Census(identities=Identities(**known), last_words={pod.owner: LastWords(lines=tuple(log.splitlines()))})
    link = Chains(Snapshot(nodes=(Node("a"),)), census).of_pod(pod)
    assert (link and link.code) == code

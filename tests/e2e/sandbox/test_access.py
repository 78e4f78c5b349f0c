"""EKS bearer tokens, access entries and access policies on the real API server."""

import base64
import contextlib

from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.sandbox import Kube, KubeError, wait_until

from .helpers import refused


def sign(principal, cluster="test", origin="https://sts.us-east-2.amazonaws.com", expires=60, secret=None):
    """A token, made locally. Nothing is sent to `origin`."""
    request = AWSRequest("GET", f"{origin}/?Action=GetCallerIdentity&Version=2011-06-15", {"x-k8s-aws-id": cluster})
    credentials = Credentials(principal.access_key, secret or principal.secret_key, principal.session_token)
    SigV4QueryAuth(credentials, "sts", "us-east-2", expires).add_auth(request)
    return "k8s-aws-v1." + base64.urlsafe_b64encode(request.url.encode()).decode().rstrip("=")


def status(cluster, token, path="/api/v1/nodes"):
    with contextlib.closing(Kube(cluster.describe()["endpoint"], cluster.kube.tls, token)) as kube:
        try:
            kube.get(path)
        except KubeError as error:
            return error.status
    return 200


def test_only_a_well_made_fresh_token_gets_in(sandbox, cluster):
    owner = sandbox.owner
    assert status(cluster, sign(owner)) == 200
    for mistake in ({"cluster": "other"}, {"origin": sandbox.url}, {"expires": 3600}, {"secret": "typo"}):
        assert status(cluster, sign(owner, **mistake)) == 401, mistake

    sandbox.timing.clock_offset = 16 * 60
    assert status(cluster, sign(owner, expires=61)) == 401


def test_an_entry_lets_in_and_a_policy_grants_its_scope(sandbox, eks, cluster):
    session = sandbox.add_role_session("deployer")
    token, pods = sign(session), "/api/v1/namespaces/team-a/pods"
    entry = {"clusterName": "test", "principalArn": session.iam_arn}
    policy = {**entry, "policyArn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"}
    assert status(cluster, token, pods) == 401

    eks.create_access_entry(**entry)
    assert status(cluster, token, pods) == 403

    eks.associate_access_policy(**policy, accessScope={"type": "namespace", "namespaces": ["team-*"]})
    cluster.kube.ensure_namespace("team-a")
    wait_until(lambda: status(cluster, token, pods) == 200)
    assert status(cluster, token) == 403

    eks.disassociate_access_policy(**policy)
    wait_until(lambda: status(cluster, token, pods) == 403)


def test_a_config_map_cluster_maps_nodes_in_aws_auth_and_has_no_entries(sandbox, eks):
    cluster = sandbox.create_cluster(accessConfig={"authenticationMode": "CONFIG_MAP"})
    group = cluster.add_nodegroup("general", size=1)

    assert group["nodeRole"] in cluster.kube.get("ConfigMap", "aws-auth", "kube-system")["data"]["mapRoles"]
    assert status(cluster, sign(sandbox.owner, expires=62)) == 200
    with refused("InvalidRequestException", "authentication mode"):
        eks.list_access_entries(clusterName="test")

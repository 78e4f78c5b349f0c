"""Pods that get no AWS rights."""

from ...install.helpers import containers, thing
from ..scene import backing_off
from .fault import Root, fault

_DENIED = "WebIdentityErr: failed to retrieve credentials\nAccessDenied: Not authorized to perform sts:AssumeRole\n"
_NO_CREDENTIALS = "botocore.exceptions.NoCredentialsError: Unable to locate credentials\n"
_CRASH = ("pod_crashing",)


@fault("crossplane-contrib/provider-aws#1331")
def role_trusts_another_account(scene):
    scene.frozen(backing_off(), log=_DENIED, **scene.account(scene.irsa_role(account="999988887777")))
    return Root("identity_role_untrusted", f"Role/{scene.namespace}", "arn:aws:iam::999988887777:oidc", _CRASH)


@fault("cert-manager/aws-privateca-issuer#277")
def role_trusts_another_namespace(scene):
    scene.ready_app(**scene.account(scene.irsa_role(namespace="staging")))
    return Root("identity_role_untrusted", f"Role/{scene.namespace}", ":sub")


@fault()
def role_name_typo(scene):
    role = f"arn:aws:iam::{scene.sandbox.account_id}:role/exteral-dns"
    scene.frozen(backing_off(), log=_DENIED, **scene.account(role))
    return Root("identity_role_missing", "Role/exteral-dns", effects=_CRASH)


@fault()
def role_name_for_its_arn(scene):
    scene.ready_app(**scene.account("external-dns"))
    return Root("identity_role_missing", scene.ref("ServiceAccount"), "'external-dns'")


@fault()
def trust_lacks_session_tags(scene):
    trust = {"Effect": "Allow", "Principal": {"Service": "pods.eks.amazonaws.com"}}
    role = scene.role({**trust, "Action": ["sts:AssumeRole", "sts:TagSession"]})
    eks, names = scene.sandbox.client("eks"), {"namespace": scene.namespace, "serviceAccount": "app"}
    made = eks.create_pod_identity_association(clusterName="test", roleArn=role, **names)["association"]
    scene.callback(eks.delete_pod_identity_association, clusterName="test", associationId=made["associationId"])
    scene.trust({**trust, "Action": "sts:AssumeRole"})
    scene.add(thing("v1", "ServiceAccount", "app"))
    scene.frozen(backing_off(), serviceAccountName="app")
    return Root("identity_role_untrusted", f"Role/{scene.namespace}", "sts:TagSession", _CRASH)


@fault("kubernetes-sigs/aws-load-balancer-controller#3695")
def hop_limit(scene):
    log = "unable to initialize AWS cloud: failed to get VPC ID: ec2imds: GetMetadata, context deadline exceeded\n"
    scene.frozen(backing_off(), log=log, **scene.account(scene.irsa_role()))
    return Root("metadata_unreachable", "Nodegroup/general", "hop limit of 1", _CRASH)


@fault("ministryofjustice/cloud-platform-infrastructure#1262")
def pods_use_the_default_account(scene):
    scene.account(scene.irsa_role())
    scene.frozen(backing_off(), log=_NO_CREDENTIALS)
    return Root("identity_missing", scene.ref("ServiceAccount", "default"), f"{scene.namespace}/app", _CRASH)


@fault()
def pods_predate_their_role(scene):
    scene.ready_app(**scene.account(scene.irsa_role()))
    scene.cluster.set_log("app", _NO_CREDENTIALS, scene.namespace)
    scene.freeze(backing_off())
    return Root("pods_need_restart", scene.ref("ServiceAccount"), effects=_CRASH)


@fault()
def controller_has_no_role(scene):
    spec = containers("1m", "registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.0", args=["--cloud-provider=aws"])
    scene.frozen(backing_off(), containers=spec)
    return Root("controller_without_identity", scene.ref(), "preset: cluster_autoscaler", _CRASH)


@fault("crossplane/crossplane#5578")
def wildcard_under_string_equals(scene):
    scene.ready_app(**scene.account(scene.irsa_role(namespace="*")))
    return Root("identity_role_untrusted", f"Role/{scene.namespace}", "system:serviceaccount:*:app")


@fault("aws/karpenter-provider-aws#1666")
def condition_key_is_an_arn(scene):
    scene.ready_app(**scene.account(scene.irsa_role(key="arn:aws:iam::123456789012:oidc-provider/{issuer}:sub")))
    return Root("identity_role_untrusted", f"Role/{scene.namespace}", "a condition on arn:aws:iam::")


@fault()
def account_id_typo(scene):
    scene.frozen(backing_off(), log=_DENIED, **scene.account("arn:aws:iam::123456789021:role/app"))
    return Root("identity_role_untrusted", scene.ref("ServiceAccount"), "not in the cluster's account", _CRASH)


@fault()
def role_path_wrong(scene):
    scene.ready_app(**scene.account(scene.irsa_role().replace(":role/", ":role/team/")))
    return Root("identity_role_missing", f"Role/{scene.namespace}")

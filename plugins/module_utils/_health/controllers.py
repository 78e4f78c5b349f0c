"""Well-known controllers that cannot work without AWS rights, and whether a pod is given any. Pure."""

from __future__ import annotations

from typing import NamedTuple

from .._core.findings import PERMANENT, WARNING, Finding
from .._core.values import JsonView

CODES = {
    "controller_without_identity": """
        A warning. A well-known controller calls AWS, but its service account has neither a Pod Identity association nor
        an IRSA role, and its pod is given no keys. The load balancer controller, Karpenter and Cluster Autoscaler may
        then crash, so the verdict is not `verified`. Ignore it if the controller uses the node's role.
    """,
}


class Controller(NamedTuple):
    """Says how to know a controller, and which preset of eks_pod_identity it needs."""

    # The end of its image's repository.
    image: str
    preset: str
    # An argument without which it does not call AWS.
    argument: str = ""
    # Whether it may end at once without rights, so that helm waits in vain.
    crashes: bool = False


_CONTROLLERS = (
    Controller("aws-load-balancer-controller", "load_balancer_controller", crashes=True),
    Controller("karpenter/controller", "karpenter", crashes=True),
    Controller("cluster-autoscaler", "cluster_autoscaler", "--cloud-provider=aws", crashes=True),
    Controller("external-dns", "external_dns", "--provider=aws"),
    Controller("aws-ebs-csi-driver", "ebs_csi"),
    Controller("aws-efs-csi-driver", "efs_csi"),
)
_ROLE_ANNOTATION, _KUBE2IAM = "eks.amazonaws.com/role-arn", "iam.amazonaws.com/role"
_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_ROLE_ARN",
    "AWS_SHARED_CREDENTIALS_FILE",
)


def controller_in(pod: JsonView) -> Controller | None:
    """Return the controller that a Deployment's pod runs, unless the pod itself says where its rights come from."""
    if _KUBE2IAM in (pod.get("metadata", {}).get("annotations") or {}):
        return None
    for container in pod["spec"]["containers"]:
        path, _slash, name = str(container.get("image")).partition("@")[0].rpartition("/")
        repository = f"/{path}/{name.partition(':')[0]}"
        words = "=".join(map(str, (*container.get("command", ()), *container.get("args", ()))))
        for each in _CONTROLLERS:
            if repository.endswith(f"/{each.image}") and each.argument in words and not _has_keys(container):
                return each
    return None


def _has_keys(container: JsonView) -> bool:
    # The CSI drivers' charts name a Secret with keys that need not exist.
    return any("secretRef" in each for each in container.get("envFrom", ())) or any(
        each.get("name") in _CREDENTIALS and not each.get("valueFrom", {}).get("secretKeyRef", {}).get("optional")
        for each in container.get("env", ())
    )


def has_role(account: JsonView | None) -> bool:
    """Return whether a ServiceAccount names an IAM role for IRSA."""
    return bool(((account or {}).get("metadata", {}).get("annotations") or {}).get(_ROLE_ANNOTATION))


def without_identity(ref: str, namespace: str, account: str, controller: Controller) -> Finding:
    """Return the warning for a workload whose service account has no AWS rights."""
    return Finding(
        "controller_without_identity",
        WARNING,
        ref,
        f"It calls AWS, but its service account {account} has no Pod Identity association and no IRSA role.",
        f"Run nodeready.aws.eks_pod_identity with preset: {controller.preset}, namespace: {namespace} and "
        f"service_account: {account}, before its pods start.",
        PERMANENT,
    )

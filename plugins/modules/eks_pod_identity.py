#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_pod_identity
short_description: Give a service account of an EKS cluster its AWS rights
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Makes an IAM role that only this service account of this cluster may assume, and binds it through Pod Identity or
    IRSA.
  - The task states all of that role's rights. A managed policy that it does not list is detached.
  - A role that the module did not make is never changed or deleted.
  - Run it before the chart is installed. Pods that already run must be restarted, and the task warns of them.
options:
  cluster_name:
    description: The cluster's name. For O(state=absent) the cluster may be gone.
    type: str
    required: true
  namespace:
    description: The service account's namespace. With a single O(preset), the default is that controller's usual one.
    type: str
  service_account:
    description: The service account's name. With a single O(preset), the default is that controller's usual one.
    type: str
  state:
    description:
      - V(absent) removes the association, and the role and the ServiceAccount if the module made them.
      - Karpenter's parts go too. That is refused while the cluster has instances that Karpenter launched. B(If the
        cluster is gone, they are terminated.)
    type: str
    choices: [present, absent]
    default: present
  method:
    description:
      - V(pod_identity) makes an association. It needs the add-on C(eks-pod-identity-agent), or Auto Mode.
      - V(irsa) annotates the ServiceAccount, and also works on Fargate. It needs M(nodeready.aws.eks_oidc_provider).
    type: str
    choices: [pod_identity, irsa]
    default: pod_identity
  preset:
    description:
      - The rights of one or more well-known programs, among them V(load_balancer_controller), V(cluster_autoscaler),
        V(external_dns), V(cert_manager), V(karpenter), V(ebs_csi) and V(efs_csi).
      - V(karpenter) also makes a node role with its access entry, and an interruption queue with five rules.
    type: list
    elements: str
    aliases: [presets]
  policies:
    description: Managed policies, as ARNs or as names of AWS managed policies.
    type: list
    elements: str
  inline_policy:
    description: Rights as a policy document, a list of statements, or the JSON text of either.
    type: raw
  role_arn:
    description: An existing role to use as it is, in place of O(preset), O(policies) and O(inline_policy).
    type: str
  role_name:
    description:
      - The name of the role to make. The default is C(eks-CLUSTER-REGION-SERVICE_ACCOUNT-DIGEST).
      - When it changes, the new role is bound and then the old one is deleted.
    type: str
  path:
    description: The IAM path of new roles. It cannot change.
    type: str
  permissions_boundary:
    description: The ARN of the policy that bounds the roles. Without it, an existing boundary stays.
    type: str
  tags:
    description: Tags to add to all that the module makes in AWS.
    type: dict
    aliases: [resource_tags]
  target_role_arn:
    description:
      - With Pod Identity, a role that pods get by way of the first, usually in another account.
      - A role that the module makes is allowed to assume it. The target's own trust policy is yours to write.
    type: str
  disable_session_tags:
    description:
      - With Pod Identity, send no session tags, which cures C(PackedPolicyTooLarge).
      - The role's trust can then name only the cluster, and not the service account.
    type: bool
    default: false
  create_service_account:
    description:
      - Make the ServiceAccount and its namespace if they are missing. For IRSA, also annotate it.
      - The default is V(true) for IRSA, and otherwise V(false).
      - Helm refuses to create a ServiceAccount that exists. Give the chart RV(helm_values), or set O(helm_release).
    type: bool
  helm_release:
    description: Mark the ServiceAccount so that this release, in the same namespace, takes it over as its own.
    type: str
  service_account_labels:
    description: Labels to add to the ServiceAccount.
    type: dict
  service_account_annotations:
    description: Annotations to add to the ServiceAccount.
    type: dict
  node_policies:
    description: With the preset V(karpenter), more managed policies for the role of its nodes. They are only added.
    type: list
    elements: str
  node_subnets:
    description:
      - With the preset V(karpenter), the subnets that get the tag C(karpenter.sh/discovery). The default is the
        cluster's private ones, or all of its subnets if it has none.
    type: list
    elements: str
    version_added: 0.3.0
  node_cni_policy:
    description: With the preset V(karpenter), give its nodes the CNI's rights. Turn it off if the CNI has its own role.
    type: bool
    default: true
  settle_seconds:
    description:
      - Seconds to pause after an identity is created or moved to another role.
      - EKS applies it within several seconds and gives no sign. A pod that starts earlier never gets credentials.
    type: int
    default: 10
  wait_timeout:
    description: Seconds that the whole task may take.
    type: int
    default: 900
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Give the load balancer controller its rights
  nodeready.aws.eks_pod_identity:
    cluster_name: ci
    preset: load_balancer_controller

- name: Let an application read one bucket, in a play that starts its pods much later
  nodeready.aws.eks_pod_identity:
    cluster_name: ci
    namespace: shop
    service_account: catalog
    inline_policy:
      - {Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::shop-images/*"}
    settle_seconds: 0

- name: Take that away again
  nodeready.aws.eks_pod_identity:
    cluster_name: ci
    namespace: shop
    service_account: catalog
    state: absent
"""

RETURN = r"""
changes:
  description: A line for each thing that was changed, or in check mode would be.
  returned: success
  type: list
  elements: str
findings:
  description: What the checks found, each with C(code), C(severity), C(object), C(message), C(remedy) and C(ignored).
  returned: when the checks were made, also if they refuse the task
  type: list
  elements: dict
namespace:
  description: The service account's namespace.
  returned: success
  type: str
service_account:
  description: The service account's name.
  returned: success
  type: str
method:
  description: V(pod_identity) or V(irsa).
  returned: when O(state=present)
  type: str
role_arn:
  description: The role's ARN, also in check mode.
  returned: when O(state=present)
  type: str
association_id:
  description: The association's id.
  returned: when the association exists
  type: str
association_arn:
  description: The association's ARN.
  returned: when the association exists
  type: str
external_id:
  description: The value for a condition on C(sts:ExternalId) in the trust policy of O(target_role_arn).
  returned: when EKS gives one
  type: str
helm_values:
  description:
    - Values that tell a chart of the identity. C(serviceAccount) has C(create), C(name) and for IRSA C(annotations), as
      most charts spell them. For Karpenter, C(settings) has C(clusterName) and C(interruptionQueue).
  returned: when O(state=present)
  type: dict
karpenter:
  description: C(node_role_name) for an EC2NodeClass, C(node_role_arn), C(queue_name), C(queue_arn) and C(rules).
  returned: with the preset V(karpenter)
  type: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._identity.spec import IDENTITY_OPTIONS
from ..module_utils._identity.task import manage_identity

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    **IDENTITY_OPTIONS,
    "settle_seconds": {"type": "int", "default": 10},
    "wait_timeout": {"type": "int", "default": 900},
}
TASK = Task(OPTIONS, manage_identity)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_iam_role
short_description: Make the least-privileged IAM role for a part of an EKS cluster
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Makes a role with the trust policy and the AWS managed policies that its O(purpose) needs, in any partition.
  - It tags what it makes, and never alters or deletes a role that lacks those tags.
  - To a role of its own it only adds. Policies and trust statements that others have added stay until it is deleted.
options:
  cluster_name:
    description: The cluster's name. The cluster need not exist yet.
    type: str
    required: true
  purpose:
    description:
      - V(cluster) is for the control plane, V(node) for managed node groups and V(auto_node) for Auto Mode's nodes.
      - V(ebs_csi) is for the EBS CSI driver, through Pod Identity. V(fargate) is the pod execution role of Fargate.
      - V(workload) and V(karpenter_node) are made by M(nodeready.aws.eks_pod_identity), and only deleted here.
    type: str
    choices: [cluster, node, auto_node, ebs_csi, fargate, workload, karpenter_node]
    required: true
  state:
    description:
      - Whether the role should exist.
      - One that another cluster or an instance profile uses stays, with a warning. One that its own cluster still uses
        fails the task. To delete either anyway, put V(role_in_use) in O(ignore).
    type: str
    choices: [present, absent]
    default: present
  name:
    description:
      - The role's name. The default is C(eks-CLUSTER-REGION-PURPOSE).
      - Somebody else's role of this name is returned as it is. One that has the default name fails the task.
    type: str
  path:
    description: The IAM path of a new role. It cannot change.
    type: str
  permissions_boundary:
    description: The ARN of the policy that bounds the role. Without it, an existing boundary stays.
    type: str
  auto_mode:
    description: With O(purpose=cluster), add what Auto Mode needs.
    type: bool
    default: false
  cni_policy:
    description: With O(purpose=node), attach AmazonEKS_CNI_Policy. Turn it off if the CNI has a role of its own.
    type: bool
    default: true
  own_volumes_only:
    description:
      - With O(purpose=ebs_csi), attach AmazonEBSCSIDriverEKSClusterScopedPolicy in place of AmazonEBSCSIDriverPolicy,
        which lets the driver attach and delete any cluster's volumes. A role that has the former never gets the latter.
      - It needs driver 1.58 or later. Volumes of an older driver, and self-managed nodes, need the tag
        C(ebs.csi.aws.com/cluster-name).
    type: bool
    version_added: 0.3.0
  ip_family:
    description: With V(ipv6), a node role gets an inline policy for IPv6 in place of AmazonEKS_CNI_Policy.
    type: str
    choices: [ipv4, ipv6]
    version_added: 0.2.0
  nodegroup:
    description: With O(purpose=node), the group that gets a role of its own, C(eks-CLUSTER-REGION-GROUP-DIGEST).
    type: str
    version_added: 0.2.0
  presets:
    description:
      - With O(purpose=node), the rights of controllers, by the names that M(nodeready.aws.eks_pod_identity) takes.
      - Every pod that reaches the node's metadata service gets them, so prefer that module. V(karpenter) is refused.
    type: list
    elements: str
    version_added: 0.2.0
  inline_policy:
    description:
      - More rights, as a policy document, a list of statements, or the JSON text of either.
      - They become the inline policy C(nodeready.aws). Without this option, that policy stays as it is.
    type: raw
    version_added: 0.2.0
  extra_policies:
    description: More policies to attach, as ARNs or as names of AWS managed policies.
    type: list
    elements: str
  tags:
    description: Tags to add.
    type: dict
    aliases: [resource_tags]
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Make the role of the nodes
  nodeready.aws.eks_iam_role:
    cluster_name: ci
    purpose: node
    extra_policies: [AmazonSSMManagedInstanceCore]
  register: node_role

- name: Delete it
  nodeready.aws.eks_iam_role:
    cluster_name: ci
    purpose: node
    state: absent
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be, in order.
  returned: success
  type: list
  elements: str
findings:
  description: What the checks found, each with C(code), C(severity), C(object), C(message), C(remedy) and C(ignored).
  returned: when the checks were made, also if they refuse the task
  type: list
  elements: dict
msg:
  description: What was looked for and not found.
  returned: when O(state=absent) finds nothing to delete
  type: str
name:
  description: The role's name.
  returned: success
  type: str
arn:
  description: The role's ARN, also in check mode.
  returned: unless it was already absent
  type: str
owned:
  description: Whether this module made the role.
  returned: unless it was already absent
  type: bool
policies:
  description: The ARNs of its attached policies.
  returned: when O(state=present)
  type: list
  elements: str
inline_policies:
  description: The statements of the inline policies that the task asks for, by their names.
  returned: when it has any
  type: dict
  version_added: 0.2.0
trust:
  description: The statements of its trust policy.
  returned: when O(state=present)
  type: list
  elements: dict
permissions_boundary:
  description: Its boundary, if any.
  returned: when O(state=present)
  type: str
tags:
  description: Its tags.
  returned: when O(state=present)
  type: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._core.traits import DOCUMENT, REFUSE_BLANK, SPARSE
from ..module_utils._iam.presets import IDENTITY_PURPOSES, PURPOSES
from ..module_utils._iam.task import manage_role

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "purpose": {"type": "str", "choices": [*PURPOSES, *IDENTITY_PURPOSES], "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "name": {"type": "str", **REFUSE_BLANK},
    "path": {"type": "str"},
    "permissions_boundary": {"type": "str"},
    "auto_mode": {"type": "bool", "default": False},
    "cni_policy": {"type": "bool", "default": True},
    "own_volumes_only": {"type": "bool", **REFUSE_BLANK},
    "ip_family": {"type": "str", "choices": ["ipv4", "ipv6"], **REFUSE_BLANK},
    "nodegroup": {"type": "str", **REFUSE_BLANK},
    "presets": {"type": "list", "elements": "str"},
    "inline_policy": {"type": "raw", **DOCUMENT},
    "extra_policies": {"type": "list", "elements": "str", **SPARSE},
    "ignore": IGNORE_OPTION,
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
}
TASK = Task(OPTIONS, manage_role)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

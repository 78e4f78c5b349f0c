#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_access_entry
short_description: Give an IAM principal access to an EKS cluster
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Converges one access entry and its access policies. An omitted option leaves an existing entry as it is.
  - The cluster's authentication mode must be C(API_AND_CONFIG_MAP) or C(API). This module never changes it.
  - It refuses a change that takes access from the caller or from nodes, unless O(ignore) accepts the finding.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  principal_arn:
    description: The IAM role or user.
    type: str
    required: true
  state:
    description: Whether the entry should exist.
    type: str
    choices: [present, absent]
    default: present
  type:
    description: V(STANDARD), which a new entry gets by default, or a node type such as V(EC2_LINUX). It cannot change.
    type: str
  username:
    description: The principal's name in Kubernetes. EKS chooses one by default.
    type: str
  kubernetes_groups:
    description: All the groups that the principal has in Kubernetes RBAC.
    type: list
    elements: str
  access_policies:
    description: The EKS access policies to grant.
    type: list
    elements: dict
    suboptions:
      policy:
        description: The policy's name, such as V(AmazonEKSViewPolicy), or its ARN.
        type: str
        required: true
      namespaces:
        description: The namespaces that it applies to. Without this, it applies to the whole cluster.
        type: list
        elements: str
  purge_access_policies:
    description: When O(access_policies) is given, revoke those that it does not list, after granting the others.
    type: bool
    default: true
  tags:
    description: Its tags. Without this option they are left as they are.
    type: dict
    aliases: [resource_tags]
  purge_tags:
    description: Remove tags that O(tags) does not list, apart from those of AWS, eksctl and this collection.
    type: bool
    default: true
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Let a role deploy to one namespace and read the rest
  nodeready.aws.eks_access_entry:
    cluster_name: ci
    principal_arn: "{{ cluster_role_arn }}"
    access_policies:
      - {policy: AmazonEKSEditPolicy, namespaces: [jenkins]}
      - {policy: AmazonEKSViewPolicy}

- name: Take its access away
  nodeready.aws.eks_access_entry:
    cluster_name: ci
    principal_arn: "{{ cluster_role_arn }}"
    state: absent
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be, in order.
  returned: success
  type: list
  elements: str
cluster_name:
  description: The cluster's name.
  returned: success
  type: str
principal_arn:
  description: The principal.
  returned: success
  type: str
access_entry_arn:
  description: The entry's ARN.
  returned: when the entry exists
  type: str
type:
  description: The entry's type.
  returned: when O(state=present)
  type: str
username:
  description: The principal's name in Kubernetes.
  returned: when O(state=present)
  type: str
kubernetes_groups:
  description: Its groups.
  returned: when O(state=present)
  type: list
  elements: str
access_policies:
  description: Each C(policy) ARN with its C(namespaces), which are null for the whole cluster.
  returned: when O(state=present)
  type: list
  elements: dict
tags:
  description: The entry's tags.
  returned: when O(state=present)
  type: dict
findings:
  description: What the checks found, each with C(code), C(severity), C(object), C(message), C(remedy) and C(ignored).
  returned: success, or when a check refuses
  type: list
  elements: dict
"""

from ..module_utils._access.spec import ENTRY_OPTIONS
from ..module_utils._access.task import manage_access_entry
from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task

OPTIONS = {
    **AWS_OPTIONS,
    **ENTRY_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
}
TASK = Task(OPTIONS, manage_access_entry)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

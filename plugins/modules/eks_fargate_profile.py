#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_fargate_profile
short_description: Choose the pods of an EKS cluster that run on Fargate
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Converges one Fargate profile. An omitted option leaves an existing profile as it is.
  - EKS can change only a profile's tags. Any other difference is refused by name, and takes O(replaces).
  - The role, subnets and selectors are checked before any write.
  - While another profile is being made or deleted, the task waits.
  - A profile whose creation has failed is deleted and made anew.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  name:
    description: The profile's name. It cannot start with C(eks-).
    type: str
    required: true
  state:
    description: Whether the profile should exist. Deleting it stops all its pods.
    type: str
    choices: [present, absent]
    default: present
  role_arn:
    description: The pod execution role, which a new profile needs. M(nodeready.aws.eks_iam_role) makes one.
    type: str
  subnets:
    description: Ids of private subnets in the cluster's VPC. A new profile defaults to the cluster's private ones.
    type: list
    elements: str
  selectors:
    description: Up to five, of which a new profile needs one. A pod that matches any of them runs on Fargate.
    type: list
    elements: dict
    suboptions:
      namespace:
        description: The pod's namespace, which every selector needs. V(*) and V(?) are wildcards.
        type: str
      labels:
        description: Up to five labels, all of which the pod must have. Keys and values take the same wildcards.
        type: dict
        default: {}
  replaces:
    description:
      - Another profile, which is deleted once this one is ACTIVE. Its pods then restart, all at once.
      - The new profile takes from it the role, subnets, selectors and tags that the task omits.
      - The task refuses if a pod would be left without a profile. Once the other profile is gone, this does nothing.
    type: str
  reschedule_pending:
    description:
      - Delete the selected pods of Deployments, ReplicaSets and StatefulSets that no node can take, so that their
        successors go to Fargate. EKS moves no pod that is older than the profile.
      - A cluster without nodes needs this for CoreDNS. It needs O(wait).
    type: bool
    default: false
  tags:
    description: Its tags. Without this option they are left as they are.
    type: dict
    aliases: [resource_tags]
  purge_tags:
    description: Remove tags that O(tags) does not list, apart from those of AWS, eksctl and this collection.
    type: bool
    default: true
  wait:
    description: Wait until the profile is ACTIVE, or gone. With O(replaces), the new profile is always waited for.
    type: bool
    default: true
  wait_timeout:
    description: The seconds that the whole task may take.
    type: int
    default: 1200
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Make the pod execution role
  nodeready.aws.eks_iam_role:
    cluster_name: ci
    purpose: fargate
  register: pods_role

- name: Run the batch namespaces on Fargate, in the cluster's private subnets
  nodeready.aws.eks_fargate_profile:
    cluster_name: ci
    name: batch
    role_arn: "{{ pods_role.arn }}"
    selectors:
      - namespace: batch-*

- name: Add a selector, which takes a new profile
  nodeready.aws.eks_fargate_profile:
    cluster_name: ci
    name: batch-2
    replaces: batch
    selectors:
      - namespace: batch-*
      - {namespace: shop, labels: {compute: fargate}}

- name: Delete it
  nodeready.aws.eks_fargate_profile:
    cluster_name: ci
    name: batch-2
    state: absent
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be, in order.
  returned: success
  type: list
  elements: str
fargate_profile_name:
  description: The profile's name.
  returned: success
  type: str
cluster_name:
  description: The cluster's name.
  returned: success
  type: str
fargate_profile_arn:
  description: The profile's ARN.
  returned: when O(state=present) and the profile exists
  type: str
created_at:
  description: When it was made, in ISO 8601.
  returned: when O(state=present) and the profile exists
  type: str
status:
  description: Its status, such as V(CREATING) or V(ACTIVE).
  returned: when O(state=present) and the profile exists
  type: str
pod_execution_role_arn:
  description: Its role.
  returned: when O(state=present)
  type: str
subnets:
  description: Its subnets.
  returned: when O(state=present)
  type: list
  elements: str
selectors:
  description: Its selectors, each with C(namespace) and C(labels).
  returned: when O(state=present)
  type: list
  elements: dict
tags:
  description: Its tags.
  returned: when O(state=present)
  type: dict
findings:
  description: What the checks found, each with C(code), C(severity), C(object), C(message), C(remedy) and C(ignored).
  returned: success, or when a check refuses
  type: list
  elements: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._fargate.spec import FARGATE_OPTIONS
from ..module_utils._fargate.task import manage_fargate_profile

OPTIONS = {
    **AWS_OPTIONS,
    **FARGATE_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 1200},
}
TASK = Task(OPTIONS, manage_fargate_profile)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

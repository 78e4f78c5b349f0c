#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_cluster
short_description: Create, update, upgrade or delete an EKS control plane
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Converges one EKS cluster. An omitted option leaves an existing cluster as it is.
  - A change that EKS cannot make is refused before anything is changed. The others are made one at a time.
  - So is a change that would cut off nodes, pods or users. O(ignore) accepts such a finding by its code.
  - This is the control plane alone. The role C(nodeready.aws.eks) gives a cluster on which pods run.
options:
  bootstrap_self_managed_addons:
    description: Whether a new cluster comes with self-managed vpc-cni, kube-proxy and CoreDNS. EKS's default is yes.
    type: bool
  initial_tags:
    description: Tags that are set in the creating call only. They are neither added to an existing cluster nor purged.
    type: dict
  purge_tags:
    description: Remove tags that O(tags) does not list, apart from those of AWS, eksctl and this collection.
    type: bool
    default: false
  delete_fargate_profiles:
    description: With O(state=absent), delete the cluster's Fargate profiles rather than fail on them.
    type: bool
    default: false
  delete_log_group:
    description:
      - With O(state=absent), also delete the control plane's log group and all its events, even if the cluster is gone.
      - The task then waits for the cluster's deletion, whatever O(wait) says. Without it, a warning names the group.
    type: bool
    default: false
    version_added: 0.2.0
  force:
    description: Change the version although one of EKS's insights blocks that. The insight is then a warning.
    type: bool
    default: false
    version_added: 0.2.0
  allow_rollback:
    description:
      - Let O(version) be the minor version before the present one, which undoes an upgrade of the last seven days.
      - The node groups must be rolled back first. Add-ons keep their versions, with a warning for any that is too new.
    type: bool
    default: false
    version_added: 0.2.0
  wait:
    description: Wait until the cluster is ACTIVE, or gone. Without it, only the last of several updates is not awaited.
    type: bool
    default: true
  wait_timeout:
    description: Seconds that the whole task may take.
    type: int
    default: 3600
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.cluster, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Create a control plane
  nodeready.aws.eks_cluster:
    name: ci
    role_arn: "{{ cluster_role_arn }}"
    subnets: "{{ subnets }}"

- name: Turn on the private endpoint and a month of audit logs
  nodeready.aws.eks_cluster:
    name: ci
    endpoint_private_access: true
    logging: [audit]
    log_retention_days: 30

- name: Delete it, with its logs
  nodeready.aws.eks_cluster:
    name: ci
    state: absent
    delete_log_group: true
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
  description: The cluster's name. Every other member of DescribeCluster is returned too, in snake case.
  returned: when O(state=present)
  type: str
arn:
  description: The cluster's ARN.
  returned: when the cluster exists
  type: str
status:
  description: CREATING, ACTIVE, UPDATING and so on.
  returned: when the cluster exists
  type: str
version:
  description: The Kubernetes minor version.
  returned: when the cluster exists
  type: str
endpoint:
  description: The URL of the Kubernetes API.
  returned: once the cluster is ACTIVE
  type: str
certificate_authority:
  description: The cluster's CA certificate, base64-encoded in C(data).
  returned: once the cluster is ACTIVE
  type: dict
created_at:
  description: When it was created, in ISO 8601.
  returned: when the cluster exists
  type: str
role_arn:
  description: The control plane's IAM role.
  returned: when the cluster exists
  type: str
resources_vpc_config:
  description: Its C(vpc_id), C(subnet_ids), C(security_group_ids) and endpoint access.
  returned: when the cluster exists
  type: dict
tags:
  description: Its tags.
  returned: when the cluster exists
  type: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._cluster.spec import SETTING_OPTIONS
from ..module_utils._cluster.task import manage_cluster
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task

OPTIONS = {
    **AWS_OPTIONS,
    **SETTING_OPTIONS,
    "name": NAME_OPTION,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "bootstrap_self_managed_addons": {"type": "bool"},
    "initial_tags": {"type": "dict"},
    "purge_tags": {"type": "bool", "default": False},
    "delete_fargate_profiles": {"type": "bool", "default": False},
    "delete_log_group": {"type": "bool", "default": False},
    "force": {"type": "bool", "default": False},
    "allow_rollback": {"type": "bool", "default": False},
    "ignore": IGNORE_OPTION,
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 3600},
}
TASK = Task(OPTIONS, manage_cluster)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

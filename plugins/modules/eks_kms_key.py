#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_kms_key
short_description: Make a KMS key for an EKS cluster's secrets
version_added: 0.3.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Makes a symmetric key that rotates yearly, with the alias C(alias/nodeready/CLUSTER). Give RV(arn) to
    M(nodeready.aws.eks_cluster) as C(encryption_key_arn). The cluster need not exist yet.
  - The key has KMS's default policy, so the account's IAM policies decide who may use it.
  - A key that someone else made is never changed or deleted.
options:
  cluster_name:
    description: The name of the cluster that the key is for.
    type: str
    required: true
  state:
    description:
      - Whether the key should exist. It outlives its cluster unless it is deleted.
      - V(absent) stops the key from working, and KMS deletes it after 30 days. Until then,
        C(aws kms cancel-key-deletion) brings it back.
      - V(absent) is refused while the key encrypts a cluster, a volume or a snapshot.
    type: str
    choices: [present, absent]
    default: present
  tags:
    description: Tags to add.
    type: dict
    aliases: [resource_tags]
  wait_timeout:
    description: Seconds that the whole task may take.
    type: int
    default: 300
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Make the key
  nodeready.aws.eks_kms_key:
    cluster_name: ci
  register: key

- name: Encrypt the cluster's secrets with it
  nodeready.aws.eks_cluster:
    name: ci
    encryption_key_arn: "{{ key.arn | default(omit) }}"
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
arn:
  description: The key's ARN.
  returned: when the key exists, or this task has scheduled its deletion
  type: str
alias:
  description: Its alias.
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
from ..module_utils._key.task import manage_key

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "wait_timeout": {"type": "int", "default": 300},
}
TASK = Task(OPTIONS, manage_key)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

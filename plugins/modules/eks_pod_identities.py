#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_pod_identities
short_description: Converge the AWS rights of several service accounts at the same time
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Does what M(nodeready.aws.eks_pod_identity) does, for a list. Every entry is checked before any is changed.
  - Identities that are not listed are named in RV(unlisted), and removed only with O(purge).
options:
  cluster_name:
    description: The cluster's name. For O(state=absent) the cluster may be gone.
    type: str
    required: true
  pod_identities:
    description:
      - Up to 1000 identities, each with the options of M(nodeready.aws.eks_pod_identity) that describe one.
      - Required unless O(state=absent).
    type: list
    elements: dict
  purge:
    description:
      - Remove the identities that are not listed, B(also associations that someone else has made).
      - Associations that add-ons own always stay, and so do roles that the collection did not make.
    type: bool
    default: false
  state:
    description:
      - V(absent) removes all identities that the collection has made for the cluster, and takes no list.
      - B(If the cluster is gone, it also terminates the instances that Karpenter has left.)
    type: str
    choices: [present, absent]
    default: present
  path:
    description: The IAM path for entries that give none.
    type: str
  permissions_boundary:
    description: The permissions boundary for entries that give none.
    type: str
  tags:
    description: Tags for all entries. An entry's own are laid over them.
    type: dict
    aliases: [resource_tags]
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
- name: State every identity of the cluster, before it has nodes
  nodeready.aws.eks_pod_identities:
    cluster_name: ci
    pod_identities:
      - {preset: karpenter}
      - {preset: external_dns, namespace: kube-system}
      - {namespace: shop, service_account: catalog, policies: [AmazonS3ReadOnlyAccess]}
    purge: true
    settle_seconds: 0

- name: Remove all that was made for the cluster
  nodeready.aws.eks_pod_identities:
    cluster_name: ci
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
pod_identities:
  description: For each entry, in the order given, what M(nodeready.aws.eks_pod_identity) returns but C(findings).
  returned: success
  type: list
  elements: dict
unlisted:
  description: Each C(NAMESPACE/SERVICE_ACCOUNT) that O(purge) would remove. Empty with that option.
  returned: success
  type: list
  elements: str
purged:
  description: Each C(NAMESPACE/SERVICE_ACCOUNT) that O(purge) or O(state=absent) has removed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._identity.spec import IDENTITIES_TRAITS
from ..module_utils._identity.task import manage_identities

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    "pod_identities": {"type": "list", "elements": "dict", "context": IDENTITIES_TRAITS},
    "purge": {"type": "bool", "default": False},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "path": {"type": "str"},
    "permissions_boundary": {"type": "str"},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "settle_seconds": {"type": "int", "default": 10},
    "wait_timeout": {"type": "int", "default": 900},
}
TASK = Task(OPTIONS, manage_identities)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

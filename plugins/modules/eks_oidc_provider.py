#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_oidc_provider
short_description: Register an EKS cluster's OIDC issuer in IAM, for IRSA
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Makes the IAM OIDC provider that IAM roles for service accounts need. Pod Identity needs none.
  - It never contacts the issuer, so it also works from inside a VPC that has the EKS endpoint.
  - A provider that someone else made is used as it is, and never changed or deleted.
options:
  cluster_name:
    description: The cluster's name. For O(state=absent) the cluster may be gone, as the provider is found by its tags.
    type: str
    required: true
  state:
    description:
      - Whether the provider should exist. It outlives its cluster unless it is deleted.
      - While the cluster exists, V(absent) is refused if a role that the collection did not make trusts the provider.
    type: str
    choices: [present, absent]
    default: present
  tags:
    description: Tags to add.
    type: dict
    aliases: [resource_tags]
  wait_timeout:
    description: Seconds that the whole task may take, with the wait for a cluster that is being created.
    type: int
    default: 900
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Let the cluster's service accounts assume roles
  nodeready.aws.eks_oidc_provider:
    cluster_name: ci

- name: Delete the provider
  nodeready.aws.eks_oidc_provider:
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
arn:
  description: The provider's ARN, which a role's trust policy names.
  returned: when O(state=present) and the cluster exists
  type: str
issuer:
  description: The URL of the cluster's issuer.
  returned: when O(state=present) and the cluster exists
  type: str
owned:
  description: Whether this module made the provider.
  returned: when O(state=present)
  type: bool
audiences:
  description: Its client ids.
  returned: when O(state=present)
  type: list
  elements: str
tags:
  description: Its tags.
  returned: when O(state=present)
  type: dict
deleted:
  description: The ARNs of the providers that were deleted, with those of earlier clusters of this name.
  returned: when O(state=absent)
  type: list
  elements: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._identity.oidc_provider import manage_provider

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "wait_timeout": {"type": "int", "default": 900},
}
TASK = Task(OPTIONS, manage_provider)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

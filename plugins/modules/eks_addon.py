#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_addon
short_description: Install, update or remove an EKS add-on
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Converges one add-on. An omitted option leaves an installed add-on as it is.
  - An add-on that failed to install is installed anew, with its Kubernetes objects left in place.
  - It refuses to remove an add-on that nodes, volumes or custom resources rely on, unless O(preserve) is set or
    O(ignore) accepts the finding.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  name:
    description: The add-on's name, such as V(vpc-cni) or V(aws-ebs-csi-driver).
    type: str
    required: true
  state:
    description: Whether the add-on should be installed.
    type: str
    choices: [present, absent]
    default: present
  version:
    description:
      - An exact version, V(default) for the default of the cluster's Kubernetes version, or V(latest).
      - Without its build, as in V(v1.19.2), it keeps the installed build of that version, or else takes the newest.
      - V(default) never steps back from a newer version that suits the cluster.
      - Without it, a new add-on gets the default and an installed one keeps its version.
    type: str
  configuration:
    description:
      - The add-on's whole configuration, as a mapping or as JSON or YAML text. V({}) clears it.
      - EKS shows it to whoever may describe the add-on, and this module returns it, so keep secrets out of it.
    type: raw
  resolve_conflicts:
    description:
      - What EKS does about fields that were changed in the cluster. Without it, a conflict fails the task.
      - V(OVERWRITE) also takes over a self-managed installation.
    type: str
    choices: [NONE, OVERWRITE, PRESERVE]
  service_account_role_arn:
    description: The IAM role of the add-on's service account, through IRSA.
    type: str
  pod_identity:
    description:
      - The IAM roles of the add-on's service accounts, through Pod Identity. V([]) removes them.
      - Unless the cluster uses Auto Mode, this needs the add-on C(eks-pod-identity-agent).
    type: list
    elements: dict
    suboptions:
      service_account:
        description: The service account's name.
        type: str
        required: true
      role_arn:
        description: The role that it assumes.
        type: str
        required: true
  preserve:
    description: With O(state=absent), leave the add-on's Kubernetes objects and Pod Identity associations in place.
    type: bool
    default: false
  allow_degraded:
    description:
      - Only warn when the add-on is DEGRADED after a change, or its pods cannot run.
      - Otherwise the task waits for its pods, and fails with the cause if they will not become Ready.
      - An add-on that the task did not change only ever warns, since that status can be stale.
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
    description: Wait until the add-on is ACTIVE, or gone.
    type: bool
    default: true
  wait_timeout:
    description: Seconds that the whole task may take.
    type: int
    default: 1200
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Take over the CNI and give pods addresses from prefixes
  nodeready.aws.eks_addon:
    cluster_name: ci
    name: vpc-cni
    resolve_conflicts: OVERWRITE
    configuration:
      env:
        ENABLE_PREFIX_DELEGATION: "true"

- name: Keep kube-proxy at the default version for the cluster
  nodeready.aws.eks_addon:
    cluster_name: ci
    name: kube-proxy
    version: default
    resolve_conflicts: OVERWRITE
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be, in order.
  returned: success
  type: list
  elements: str
addon_name:
  description: The add-on's name. Every other member of DescribeAddon is returned too, in snake case.
  returned: success
  type: str
addon_version:
  description: Its version.
  returned: when the add-on exists
  type: str
status:
  description: ACTIVE, DEGRADED and so on.
  returned: when the add-on exists
  type: str
health:
  description: Its C(issues).
  returned: when the add-on exists
  type: dict
configuration_values:
  description: Its configuration, as EKS stores it.
  returned: when it has a configuration
  type: str
findings:
  description: What the checks found, each with C(code), C(severity), C(object), C(message), C(remedy) and C(ignored).
  returned: success, or when a check refuses
  type: list
  elements: dict
"""

from ..module_utils._addon.spec import ADDON_OPTIONS
from ..module_utils._addon.task import manage_addon
from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task

OPTIONS = {
    **AWS_OPTIONS,
    **ADDON_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 1200},
}
TASK = Task(OPTIONS, manage_addon)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

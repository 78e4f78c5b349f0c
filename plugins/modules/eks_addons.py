#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_addons
short_description: Converge several EKS add-ons at the same time
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Does what M(nodeready.aws.eks_addon) does, for a list, concurrently. Add-ons that are not listed are left alone.
  - Every add-on is checked before any is changed.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  addons:
    description: The add-ons, each with the options of M(nodeready.aws.eks_addon) other than those given here.
    type: list
    elements: dict
    required: true
  cluster_version:
    description:
      - The Kubernetes version to choose add-on versions for. The default is the cluster's.
      - With it, check mode can preview an upgrade whose control plane step was only planned.
    type: raw
  wait:
    description: Wait until each add-on is ACTIVE, or gone.
    type: bool
    default: true
  wait_timeout:
    description: Seconds that the whole task may take.
    type: int
    default: 1200
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Install what nodes need before they join
  nodeready.aws.eks_addons:
    cluster_name: ci
    addons:
      - {name: vpc-cni, resolve_conflicts: OVERWRITE}
      - {name: kube-proxy, resolve_conflicts: OVERWRITE}
      - {name: eks-pod-identity-agent}
"""

RETURN = r"""
addons:
  description: For each add-on, in the order given, what M(nodeready.aws.eks_addon) returns, apart from C(findings).
  returned: success
  type: list
  elements: dict
findings:
  description: What the checks found, each with C(code), C(severity), C(object), C(message), C(remedy) and C(ignored).
  returned: success, or when a check refuses
  type: list
  elements: dict
"""

from ..module_utils._addon.spec import ADDONS_TRAITS
from ..module_utils._addon.task import manage_addons
from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    "addons": {"type": "list", "elements": "dict", "required": True, "context": ADDONS_TRAITS},
    "cluster_version": {"type": "raw"},
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 1200},
}
TASK = Task(OPTIONS, manage_addons)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_nodegroups
short_description: Manage several EKS managed node groups at the same time
version_added: 0.1.0
description:
  - Converges a list of groups concurrently, each as M(nodeready.aws.eks_nodegroup) would.
  - Every group is planned and checked before any is changed, and one that is refused stops them all.
  - A group that fails later, or is broken already, neither stops nor hides the others.
author: The nodeready.aws maintainers (@nodeready)
options:
  purge:
    description:
      - B(Delete) the cluster's other managed groups, once the listed ones are healthy. An empty list deletes all.
      - Unless the list is empty, each is first checked and drained as O(nodegroups[].replaces) would.
        Without access to Kubernetes that is skipped, with a warning.
    type: bool
    default: false
  node_role:
    description: The role for a group that is created without its own. Live groups are not compared with it.
    type: str
  subnets:
    description: The subnets for a group that is created without its own. Live groups are not compared with them.
    type: list
    elements: str
  version:
    description:
      - The Kubernetes version, in quotes, for groups that state none. Raising it B(replaces their nodes).
      - Groups with a custom image are left out.
    type: raw
extends_documentation_fragment:
  - nodeready.aws.aws
  - nodeready.aws.findings
  - nodeready.aws.nodegroup
  - nodeready.aws.nodegroup.many
seealso:
  - module: nodeready.aws.eks_nodegroup
"""

EXAMPLES = r"""
- name: Converge two groups at the same time
  nodeready.aws.eks_nodegroups:
    cluster_name: ci
    node_role: "{{ node_role_arn }}"
    nodegroups:
      - name: general
        scaling_config: {min_size: 1, max_size: 3, initial_size: 2}
      - name: batch
        capacity_type: SPOT
        instance_types: [m6i.large, m5.large]
        scaling_config: {min_size: 0, max_size: 20, initial_size: 0}
        taints:
          - {key: dedicated, value: batch, effect: NoSchedule}

- name: Delete every managed group of the cluster
  nodeready.aws.eks_nodegroups:
    cluster_name: ci
    nodegroups: []
    purge: true
"""

RETURN = r"""
nodegroups:
  description:
    - The outcome of each group in the order given, then of each that was purged.
    - Each also has the return values of M(nodeready.aws.eks_nodegroup).
  type: list
  elements: dict
  returned: unless an option is invalid or the cluster cannot be read
  contains:
    name:
      description: The group's name.
      type: str
    state:
      description: V(present) or V(absent), as wanted.
      type: str
    changed:
      description: Whether this group was changed.
      type: bool
    failed:
      description: Whether this group failed.
      type: bool
    msg:
      description: What was done, or why it failed.
      type: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION
from ..module_utils._core.task import Task
from ..module_utils._core.traits import SPARSE
from ..module_utils._nodegroup.spec.options import NODEGROUP_OPTIONS, NODEGROUPS_TRAITS, TASK_OPTIONS, TEMPLATE_DEFAULTS
from ..module_utils._nodegroup.task import manage_nodegroups

OPTIONS = {
    **AWS_OPTIONS,
    **TASK_OPTIONS,
    "nodegroups": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": NODEGROUP_OPTIONS,
        "context": NODEGROUPS_TRAITS,
    },
    "purge": {"type": "bool", "default": False},
    "node_role": {"type": "str"},
    "subnets": {"type": "list", "elements": "str", **SPARSE},
    "version": {"type": "raw"},
    "template_defaults": {"type": "dict", "options": TEMPLATE_DEFAULTS},
    "ignore": IGNORE_OPTION,
}
TASK = Task(OPTIONS, manage_nodegroups)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_nodegroup_info
short_description: Describe EKS managed node groups, with their health
version_added: 0.1.0
description:
  - Returns what EKS says of each group, and what its nodes in Kubernetes say of that.
  - A sick group does not fail the task.
author: The nodeready.aws maintainers (@nodeready)
options:
  cluster_name:
    description: The EKS cluster's name.
    type: str
    required: true
  names:
    description: The groups to describe. One that does not exist is left out. All of them when omitted.
    type: list
    elements: str
    aliases: [name]
extends_documentation_fragment:
  - nodeready.aws.aws
attributes:
  check_mode:
    description: It changes nothing.
    support: full
  diff_mode:
    description: It changes nothing.
    support: N/A
seealso:
  - module: nodeready.aws.eks_nodegroup
"""

EXAMPLES = r"""
- name: Describe every group
  nodeready.aws.eks_nodegroup_info:
    cluster_name: ci
  register: info

- name: Show the groups that are not healthy
  ansible.builtin.debug:
    msg: "{{ info.nodegroups | rejectattr('healthy') | map(attribute='nodegroup_name') }}"
"""

RETURN = r"""
nodegroups:
  description: The groups. Each also has the settings that M(nodeready.aws.eks_nodegroup) returns.
  type: list
  elements: dict
  returned: success
  contains:
    name:
      description: The name by which tasks know the group.
      type: str
      version_added: 0.2.0
    nodegroup_name:
      description: The group's name in EKS, which is numbered if C(on_immutable_change) has replaced it.
      type: str
    status:
      description: The group's status in EKS, such as V(ACTIVE).
      type: str
    healthy:
      description: Whether nothing is in flight, no error stands and, where checked, the desired nodes are Ready.
      type: bool
    nodes_checked:
      description: Whether the group's nodes were seen in Kubernetes.
      type: bool
      returned: always
    nodes:
      description: How many nodes are wanted, have joined and are Ready.
      type: dict
      returned: when the nodes were checked
      sample: {desired: 2, total: 2, ready: 2}
    findings:
      description: Faults and doubts, each with C(code), C(severity), C(object), C(message), C(remedy) and C(caused_by).
      type: list
      elements: dict
      returned: always
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._nodegroup.task import describe_nodegroups

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "names": {"type": "list", "elements": "str", "aliases": ["name"]},
}
TASK = Task(OPTIONS, describe_nodegroups)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

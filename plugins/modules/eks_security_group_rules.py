#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_security_group_rules
short_description: Manage rules of an EKS cluster's security group
version_added: 0.3.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - EKS makes one security group for a cluster, and gives it to the control plane, managed nodes and Fargate pods. So a
    rule for port 443 opens the private endpoint, and that port of each node.
  - The rules that EKS, a load balancer controller or anyone else has added stay, unless one is listed as absent.
  - The group and its rules go with the cluster.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  rules:
    description: The rules. An entry stands for one rule for each of its ports and peers.
    type: list
    elements: dict
    required: true
    suboptions:
      from:
        description:
          - Who may connect. Each is a range or address, the id of a security group or prefix list, or V(self).
          - An entry has either this or O(rules[].to).
        type: list
        elements: str
      to:
        description: Where connections may go, in the same form. EKS's own rule already allows all that goes out.
        type: list
        elements: str
      protocol:
        description: The protocol.
        type: str
        choices: [tcp, udp, icmp, icmpv6, all]
        default: tcp
      ports:
        description: Required for V(tcp) and V(udp). Each is a port, a range such as V(8000-8080), or V(all).
        type: list
        elements: str
      description:
        description: What the rule is for, in ASCII.
        type: str
      state:
        description: V(absent) revokes the rule, whoever added it. That is refused for EKS's own rules.
        type: str
        choices: [present, absent]
        default: present
  purge:
    description: Revoke the rules that this collection has added and O(rules) does not list.
    type: bool
    default: false
  tags:
    description: Tags for new rules.
    type: dict
    aliases: [resource_tags]
  wait_timeout:
    description: Seconds that the whole task may take.
    type: int
    default: 300
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Let the VPN reach the private endpoint, and Prometheus the nodes
  nodeready.aws.eks_security_group_rules:
    cluster_name: ci
    rules:
      - {from: 10.8.0.0/16, ports: 443, description: VPN}
      - {from: [10.9.0.0/24, 10.9.1.0/24], ports: [9100, 10250]}
    purge: true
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
security_group_id:
  description: The id of the cluster's security group.
  returned: when the cluster exists
  type: str
rules:
  description: All rules of the group afterwards, in words.
  returned: success
  type: list
  elements: str
  sample: [all traffic from self, tcp 443 from 10.8.0.0/16]
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._rules.spec import RULE_OPTIONS
from ..module_utils._rules.task import manage_rules

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "ignore": IGNORE_OPTION,
    "rules": {"type": "list", "elements": "dict", "required": True, "options": RULE_OPTIONS},
    "purge": {"type": "bool", "default": False},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "wait_timeout": {"type": "int", "default": 300},
}
TASK = Task(OPTIONS, manage_rules)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

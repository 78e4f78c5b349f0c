#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_vpc
short_description: Make a network that is fit for EKS, as one unit
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Makes a VPC with a public and a private subnet in each zone, their routes, NAT gateways or endpoints, and the tags
    that load balancers need. It returns when all of that works.
  - It finds its parts by their tags, and never alters a VPC that it did not make.
  - An option that is left out keeps an existing network as it is.
options:
  name:
    description: The network's name, of the same form as a cluster's.
    type: str
    required: true
  state:
    description: Whether the network should exist. If it holds anything of others, none of it is deleted.
    type: str
    choices: [present, absent]
    default: present
  cidr:
    description: The IPv4 range, from /16 to /22. It cannot change. A new network gets 10.0.0.0/16.
    type: str
  zones:
    description:
      - How many zones, from 2 to 6, or a list of their names or ids. Zones can be added, but not taken away.
      - A new network gets three, or two where EKS can use no more.
    type: list
    elements: str
  nat:
    description:
      - V(single) is one NAT gateway for all zones, and what a new network gets. V(per_zone) outlasts a zone's loss.
      - With V(none), the private subnets have no way to the internet, and get the endpoints that nodes need.
      - V(public_nodes) has neither, and so costs nothing. Its node groups need C(subnet_type=public).
    type: str
    choices: [single, per_zone, none, public_nodes]
  ipv6:
    description:
      - Adds a range from Amazon, and a /64 of it to each subnet, whose new interfaces then get an IPv6 address.
      - The private subnets go out through an egress-only gateway, unless O(nat=none).
      - It can be added, but not taken away. A new network is IPv4 only.
    type: bool
  endpoints:
    description:
      - Interface endpoints, by the end of their service's name, such as V(logs). Those that are taken off are deleted.
      - The free gateway endpoint for S3 is always made.
    type: list
    elements: str
  tags:
    description: Tags to add to every part. C(Name) goes on the VPC alone.
    type: dict
    aliases: [resource_tags]
  wait:
    description:
      - With V(false), the task returns once the subnets exist and the NAT gateways and endpoints are asked for, so that
        a control plane can be made meanwhile. Run it again with V(true), which adds the routes, before nodes start.
      - With V(false), a deletion only asks for the NAT gateways and endpoints to go, which they may while EKS deletes
        the network's cluster. Run it again with V(true), which deletes the rest.
    type: bool
    default: true
    version_added: 0.3.0
  wait_timeout:
    description: Seconds for the whole task.
    type: int
    default: 1200
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Make a network with a NAT gateway in each zone
  nodeready.aws.eks_vpc:
    name: shared
    cidr: 10.42.0.0/16
    zones: 3
    nat: per_zone
  register: network

- name: Delete it
  nodeready.aws.eks_vpc:
    name: shared
    state: absent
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
  description: The network's name.
  returned: success
  type: str
vpc_id:
  description: The VPC's id. In check mode it is empty for a new network, as are the lists of ids.
  returned: unless it was already absent
  type: str
cidr:
  description: Its range.
  returned: when O(state=present)
  type: str
ipv6:
  description: Whether its subnets have IPv6.
  returned: when O(state=present)
  type: bool
ipv6_cidr:
  description: Its IPv6 range, or empty.
  returned: when O(state=present)
  type: str
zones:
  description: The names of its zones.
  returned: when O(state=present)
  type: list
  elements: str
nat:
  description: Its kind of NAT.
  returned: when O(state=present)
  type: str
endpoints:
  description: Its interface endpoints.
  returned: when O(state=present)
  type: list
  elements: str
private_subnets:
  description: The ids of the subnets for the control plane and the nodes, in the order of RV(zones).
  returned: when O(state=present)
  type: list
  elements: str
public_subnets:
  description: The ids of the subnets for load balancers that face the internet, in the same order.
  returned: when O(state=present)
  type: list
  elements: str
nat_addresses:
  description: The public addresses from which the private subnets' traffic leaves.
  returned: when O(state=present)
  type: list
  elements: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._vpc.spec import VPC_OPTIONS
from ..module_utils._vpc.task import manage_vpc

OPTIONS = {
    **AWS_OPTIONS,
    **VPC_OPTIONS,
    "name": NAME_OPTION,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "ignore": IGNORE_OPTION,
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 1200},
}
TASK = Task(OPTIONS, manage_vpc)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_orphans
short_description: List or delete what an EKS cluster leaves in the account
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - A cluster's controllers make load balancers, security groups, network interfaces and volumes. Deleting the cluster
    leaves them. They are billed, and keep its VPC from being deleted.
  - This module finds them by the controllers' own tags. The role's C(eks_orphans) uses it.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  state:
    description:
      - V(listed) changes nothing.
      - V(marked) tags the volumes of its claims and the security groups of its load balancers, and needs it to exist.
      - V(absent) deletes, and needs the cluster to be gone. What something else uses or protects stays, with a warning.
    type: str
    choices: [listed, marked, absent]
    default: listed
  volumes:
    description: With O(state=absent), also delete the volumes that were marked. Their data is lost.
    type: bool
    default: false
  vpc_id:
    description:
      - The cluster's VPC. Volumes are in none, so it does not narrow those.
      - It is needed once the cluster has gone, unless its own security group or a marked one is left.
    type: str
  wait_timeout:
    description: Seconds for the whole task.
    type: int
    default: 1200
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: Mark the volumes while the cluster exists
  nodeready.aws.eks_orphans:
    cluster_name: ci
    state: marked

- name: Delete the cluster
  nodeready.aws.eks_cluster:
    name: ci
    state: absent
    wait: true

- name: Delete all that it has left
  nodeready.aws.eks_orphans:
    cluster_name: ci
    state: absent
    volumes: true
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be, in order.
  returned: success
  type: list
  elements: str
load_balancers:
  description: The names of those that were found, or with O(state=absent) deleted.
  returned: success
  type: list
  elements: str
target_groups:
  description: The same for target groups.
  returned: success
  type: list
  elements: str
interfaces:
  description: The ids of the VPC CNI's interfaces that no node holds.
  returned: success
  type: list
  elements: str
security_groups:
  description: The ids of the cluster's own group and of those of its load balancers.
  returned: success
  type: list
  elements: str
volumes:
  description: The ids of the volumes of its claims. Once the cluster has gone, only the marked ones are known.
  returned: success
  type: list
  elements: str
unmarked_volumes:
  description:
    - The ids of claims' volumes that bear the cluster's name, but may be those of an earlier cluster of that name.
    - They are never deleted, unless you tag them C(nodeready.aws/delete-with=NAME).
  returned: unless O(state=marked). With O(state=absent) it is empty without O(volumes).
  type: list
  elements: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._core.traits import REFUSE_BLANK
from ..module_utils._orphans.task import manage_orphans

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "state": {"type": "str", "choices": ["listed", "marked", "absent"], "default": "listed"},
    "volumes": {"type": "bool", "default": False},
    "vpc_id": {"type": "str", **REFUSE_BLANK},
    "ignore": IGNORE_OPTION,
    "wait_timeout": {"type": "int", "default": 1200},
}
TASK = Task(OPTIONS, manage_orphans)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_plan
short_description: Check the variables of the role nodeready.aws.eks and plan its steps
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - The first task of the role C(nodeready.aws.eks). It reads what exists and changes nothing.
  - It plans every step on the cluster as the steps before will leave it, and reports all that would fail together.
  - It refuses misspelt variables, and names what a teardown would leave.
  - It exists for the role. Its options and return values may change with it.
options:
  variables:
    description: The role's variables. The action plugin takes them from those of the task.
    type: raw
    version_added: 0.3.0
  unstated:
    description: Which of region, profile and account only the environment has chosen. The action plugin sets it.
    type: list
    elements: str
    version_added: 0.3.0
  notes:
    description: What the conversion of the eksctl file has to warn of. The action plugin sets it.
    type: list
    elements: str
    version_added: 0.2.0
  skipped_tags:
    description: The tags of the steps that this run leaves out. The action plugin sets it.
    type: list
    elements: str
    version_added: 0.2.0
  stray_network_variables:
    description: The variables that look like they name a network, and do not. The action plugin sets it.
    type: list
    elements: str
    version_added: 0.3.0
extends_documentation_fragment: [nodeready.aws.aws]
"""

EXAMPLES = r"""
- name: See what the role would need for a cluster
  nodeready.aws.eks_plan:
  vars:
    eks_cluster_name: ci
    eks_subnets: "{{ subnets }}"
"""

RETURN = r"""
check_mode:
  description: Whether the task ran in check mode, by flag or by keyword.
  returned: success
  type: bool
name:
  description: The cluster's name.
  returned: success
  type: str
  version_added: 0.2.0
current_version:
  description: The cluster's Kubernetes version before the run.
  returned: when the cluster exists
  type: str
  version_added: 0.2.0
unlisted:
  description: A line for each kind of thing that exists, is not listed in the role's variables, and stays.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
behind:
  description: A sentence on each node group that stays on an older Kubernetes version than the control plane.
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
region:
  description: The cluster's region.
  returned: success
  type: str
account:
  description: The id of the cluster's account.
  returned: success
  type: str
  version_added: 0.3.0
changes:
  description: A line for each thing that the role would change.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
steps:
  description: What each of the role's tasks fetches its options by. A task that is not needed is left out.
  returned: success
  type: dict
  version_added: 0.2.0
state:
  description: The value of C(eks_state).
  returned: success
  type: str
  version_added: 0.2.0
findings:
  description: The findings behind the faults, in the form of M(nodeready.aws.eks_cluster_ready).
  returned: failure
  type: list
  elements: dict
  version_added: 0.2.0
billed:
  description: A sentence on each kind of thing that a teardown or a stop leaves, and that costs money.
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.limits import MOST_MANIFEST_BYTES, MOST_VALUES_BYTES
from ..module_utils._core.module import run_as_module
from ..module_utils._core.task import Task
from ..module_utils._role.task import plan_role

_MOST_BYTES = 2 * (MOST_MANIFEST_BYTES + MOST_VALUES_BYTES)
OPTIONS = {
    **AWS_OPTIONS,
    "variables": {"type": "raw", "no_log": True, "context": {"document": True, "most": _MOST_BYTES}},
    "unstated": {"type": "list", "elements": "str"},
    "notes": {"type": "list", "elements": "str", "context": {"words": ""}},
    "skipped_tags": {"type": "list", "elements": "str"},
    "stray_network_variables": {"type": "list", "elements": "str"},
}
TASK = Task(OPTIONS, plan_role, verbatim=("steps", "state", "name", "region", "account"))


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_export
short_description: Write a live EKS cluster as variables of the role
version_added: 0.3.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Reads a cluster, whoever made it, and states its control plane, node groups, add-ons, access entries, identities and
    Fargate profiles as variables of the role C(nodeready.aws.eks). Defaults and secrets are left out.
  - It then runs the role's own plan on them, and says if a run would still change anything. It only reads the cluster.
  - The playbook C(nodeready.aws.export) runs it.
options:
  cluster_name:
    description: The cluster.
    type: str
    required: true
  dest:
    description: The file to write. It replaces only an unedited export of this cluster, and only if all could be read.
    type: path
  wait_timeout:
    description: Seconds that the task may take.
    type: int
    default: 600
extends_documentation_fragment: [nodeready.aws.aws]
attributes:
  check_mode:
    description: The file is not written.
    support: full
  diff_mode:
    description: Shows how the file changes, and so what has changed in the cluster since the last export.
    support: full
"""

EXAMPLES = r"""
- name: Keep a cluster's settings beside the inventory
  nodeready.aws.eks_export:
    cluster_name: ci
    dest: host_vars/ci.yml
"""

RETURN = r"""
variables:
  description: The role's variables by name.
  returned: success
  type: dict
content:
  description: The text of the file.
  returned: success
  type: str
verified:
  description: Whether all could be read, and the role would change nothing.
  returned: success
  type: bool
pending:
  description: What the role would still change, or why it would refuse to run.
  returned: success
  type: list
  elements: str
left_out:
  description: A sentence for each thing that the variables do not state. The role leaves those as they are.
  returned: success
  type: list
  elements: str
releases:
  description: The C(name), C(namespace), C(chart), C(version) and C(status) of each helm release.
  returned: success
  type: list
  elements: dict
owners:
  description: A sentence for each CloudFormation stack that still owns a part, and one if there are signs of Terraform.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._core.traits import REFUSE_BLANK
from ..module_utils._role.export.task import export_cluster

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "dest": {"type": "path", **REFUSE_BLANK},
    "wait_timeout": {"type": "int", "default": 600},
}
TASK = Task(OPTIONS, export_cluster)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_cluster_info
short_description: Describe EKS clusters
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Returns what EKS knows of one cluster, or of all in the region, health included. It changes nothing.
options:
  name:
    description: One cluster's name. A cluster that does not exist gives an empty list.
    type: str
extends_documentation_fragment: [nodeready.aws.aws]
"""

EXAMPLES = r"""
- name: Describe one cluster
  nodeready.aws.eks_cluster_info:
    name: ci
  register: found

- name: Describe every cluster in the region
  nodeready.aws.eks_cluster_info:
"""

RETURN = r"""
clusters:
  description: The clusters by name, each as M(nodeready.aws.eks_cluster) returns it, with C(health.issues).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._cluster.task import describe_clusters
from ..module_utils._core.module import run_as_module
from ..module_utils._core.task import Task
from ..module_utils._core.traits import REFUSE_BLANK

OPTIONS = {
    **AWS_OPTIONS,
    "name": {"type": "str", **REFUSE_BLANK},
}
TASK = Task(OPTIONS, describe_clusters)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

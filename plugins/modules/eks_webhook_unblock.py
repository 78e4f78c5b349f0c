#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_webhook_unblock
short_description: Get a cluster out of an admission webhook deadlock
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - A fail-closed webhook that is down can refuse the very pods that its own backend is waiting for, such as the CNI's.
    This module lets only those by, wakes the controllers that are backing off, waits for the backend, and restores the
    webhook's configuration.
  - It does nothing when there is no deadlock, and never deletes a webhook or changes its C(failurePolicy).
  - The exemption and its undo record are stored in one write. After a kill at any point, the next run restores the
    configuration, and M(nodeready.aws.eks_cluster_ready) warns until then. It also restores on a timeout.
  - An edit that someone else makes meanwhile is kept.
options:
  wait_timeout:
    description: How many seconds to wait for the backend. That includes the time that new nodes take to join.
    type: int
    default: 900
extends_documentation_fragment:
  - nodeready.aws.aws
  - nodeready.aws.kubernetes
attributes:
  check_mode:
    description: Reports the deadlock and the exemption that would be made.
    support: full
  diff_mode:
    description: Shows the temporary exemption, or the removal of one that an earlier run left.
    support: full
notes:
  - The pods that are let by are not seen by the webhook, so they are neither mutated nor validated by it.
  - Needs Kubernetes 1.28 or newer, for C(matchConditions).
seealso:
  - module: nodeready.aws.eks_cluster_ready
"""

EXAMPLES = r"""
- name: Bring the nodes back, without waiting for them
  nodeready.aws.eks_nodegroup:
    cluster_name: ci
    name: general
    scaling_config:
      desired_size: 2
    wait: false

- name: Break the deadlock, if there is one
  nodeready.aws.eks_webhook_unblock:
    cluster_name: ci
"""

RETURN = r"""
deadlocks:
  description: The deadlocks that were found.
  returned: when the cluster could be reached
  type: list
  elements: dict
  contains:
    webhook:
      description: The webhook's name.
      type: str
      sample: mpod.kb.io
    configuration:
      description: Its configuration, as C(KIND/NAME).
      type: str
    cycle:
      description: The cycle, step by step.
      type: str
    cure:
      description: The lasting change that prevents it.
      type: str
restored:
  description: The configurations from which an exemption was removed, this run's or an earlier one's.
  returned: when the cluster could be reached
  type: list
  elements: str
woken:
  description: The controllers whose back-off was ended, as C(KIND/NAMESPACE/NAME).
  returned: when the cluster could be reached
  type: list
  elements: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import KUBERNETES_OPTIONS
from ..module_utils._core.task import Task
from ..module_utils._unblock.task import run_unblock

OPTIONS = {**AWS_OPTIONS, **KUBERNETES_OPTIONS, "wait_timeout": {"type": "int", "default": 900}}
TASK = Task(OPTIONS, run_unblock, required_by={"context": "kubeconfig"})


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

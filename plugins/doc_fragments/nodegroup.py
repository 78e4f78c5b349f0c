# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description: The EKS cluster's name.
    type: str
    required: true
  wait:
    description:
      - Wait until the changes are made and the desired number of nodes is Ready in Kubernetes.
      - Where Kubernetes cannot be reached, the task warns and waits for AWS alone.
      - With V(false), a group that AWS shows to be broken still fails the task, and each update but the last is still
        waited for, since EKS takes one at a time.
    type: bool
    default: true
  wait_timeout:
    description: Seconds for the whole task. A cause that waiting cannot clear ends it early.
    type: int
    default: 3600
notes:
  - An omitted option leaves a live group as it is.
  - Before creating a group or replacing its nodes, preflight checks refuse what is certain to fail. O(ignore) switches
    one off by its code. The collection's docs/nodegroups.md lists them, with the permissions needed.
attributes:
  check_mode:
    description: Returns the plan and runs the preflight checks.
    support: full
  diff_mode:
    description: Shows the plan, and the group before and after it.
    support: full
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_doctor
short_description: Say what is wrong in a cluster now, and what an upgrade would break
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Looks once at all namespaces, the nodes and what AWS reports. It never waits, and changes nothing in the cluster.
  - Root causes come first, each with what it stops. The task fails if there is one that is not ignored.
  - It needs only read rights, and names each check that it could not make.
options:
  upgrade_to:
    description: Also rehearse an upgrade to this Kubernetes version, in quotes, such as V("1.36").
    type: raw
  upgrade_only:
    description: Judge only the upgrade, and not the cluster's present health.
    type: bool
    default: false
  wait_timeout:
    description: Seconds for which reads that are slow or throttled may go on.
    type: int
    default: 120
extends_documentation_fragment:
  - nodeready.aws.aws
  - nodeready.aws.kubernetes
  - nodeready.aws.findings
  - nodeready.aws.findings.reports
"""

EXAMPLES = r"""
- name: See what is wrong
  nodeready.aws.eks_doctor:
    cluster_name: ci
  register: doctor
  failed_when: false

- name: Rehearse an upgrade, with a report for the pull request
  nodeready.aws.eks_doctor:
    cluster_name: ci
    upgrade_to: "1.35"
    upgrade_only: true
    reports: [upgrade.md]
"""

RETURN = r"""
healthy:
  description:
    - Whether it runs and has no error but ignored ones, and nothing was unseen, left open or too young to judge.
    - The first line of RV(msg) says which. The task itself fails only for an error.
  returned: always
  type: bool
too_young:
  description: Up to 100 objects that are not well yet, but have not had five minutes.
  returned: always
  type: list
  elements: str
  version_added: 0.3.0
stopped:
  description: Whether a stop holds every managed node group at zero. What follows from that does not fail the task.
  returned: always
  type: bool
  version_added: 0.3.0
images:
  description:
    - For each managed group, its C(nodegroup) name, C(release_version), C(age_days) and the C(latest) release.
    - What could not be read is null.
  returned: always
  type: list
  elements: dict
  version_added: 0.3.0
msg:
  description: The verdict in a few lines.
  returned: always
  type: str
findings:
  description:
    - As M(nodeready.aws.eks_cluster_ready) returns them, root causes first.
    - Each also has C(affects), with up to 100 objects that it stops or bears on.
  returned: always
  type: list
  elements: dict
checks:
  description: The C(name), the C(status) and, if it was skipped, the C(reason) of each check.
  returned: always
  type: list
  elements: dict
nodes:
  description: How many nodes there are and are Ready, as the gate counts them.
  returned: always
  type: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, KUBERNETES_OPTIONS
from ..module_utils._core.report_files import REPORTS_OPTION
from ..module_utils._core.task import Task
from ..module_utils._core.traits import REFUSE_BLANK
from ..module_utils._doctor.task import run_doctor, unchecked_result

OPTIONS = {
    **AWS_OPTIONS,
    **KUBERNETES_OPTIONS,
    "upgrade_to": {"type": "raw", **REFUSE_BLANK},
    "upgrade_only": {"type": "bool", "default": False},
    "reports": REPORTS_OPTION,
    "ignore": IGNORE_OPTION,
    "wait_timeout": {"type": "int", "default": 120},
}
TASK = Task(OPTIONS, run_doctor, required_by={"context": "kubeconfig"}, unchecked=unchecked_result)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

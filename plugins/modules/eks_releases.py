#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_releases
short_description: Install several helm releases side by side, each after those that it needs
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Converges each release as M(nodeready.aws.eks_release) does. Every chart and values file is fetched and read first.
  - A release also waits for another whose definitions or namespace it uses, or whose fail-closed webhook it would meet.
  - A release that fails stops only those that need it. Releases are uninstalled before those that they need.
options:
  releases:
    description:
      - Up to 200 releases. Each takes the options of M(nodeready.aws.eks_release) that describe one release, and
        C(needs), a list of others by C(NAME) or C(NAMESPACE/NAME).
      - The list is never logged, as it holds values.
    type: raw
    required: true
  list_name:
    description: >-
      A name for this list, with which its releases are labelled. Those that have the label and are no longer listed
      are returned as RV(unlisted). The role's list is named C(role).
    type: str
    version_added: 0.3.0
  purge:
    description: >-
      Uninstall the releases that the list O(list_name) has held and no longer does, once all others are well.
    type: bool
    default: false
    version_added: 0.3.0
  after_changes:
    description: >-
      In check mode, say that earlier tasks would have changed the cluster. The releases are then compared and shown,
      and not judged.
    type: bool
    default: false
    version_added: 0.3.0
  binary_path:
    description: The helm program, 3.13 or later. By default it is looked for on E(PATH).
    type: path
  wait_timeout:
    description: Seconds that the whole task may take.
    type: int
    default: 1800
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings, nodeready.aws.kubernetes]
attributes:
  check_mode:
    description: The chart is rendered and gated, and nothing is installed.
    support: full
  diff_mode:
    description: Shows the objects that change, without the values of Secrets.
    support: full
"""

EXAMPLES = r"""
- name: Install a backend, and then two sites at once
  nodeready.aws.eks_releases:
    cluster_name: ci
    releases:
      - {name: api, namespace: shop, create_namespace: true, chart_ref: "{{ chart }}"}
      - {name: store, namespace: shop, chart_ref: "{{ chart }}", needs: [api]}
      - {name: admin, namespace: shop, chart_ref: "{{ chart }}", needs: [api], values: {replicas: 2}}
"""

RETURN = r"""
releases:
  description: What M(nodeready.aws.eks_release) returns for each, with C(name), C(namespace), C(failed) and C(msg).
  returned: when the cluster was read
  type: list
  elements: dict
changes:
  description: A line for each release that changes.
  returned: when the cluster was read
  type: list
  elements: str
  version_added: 0.3.0
unlisted:
  description: C(NAMESPACE/NAME) of each release that has left the list O(list_name), and is still installed.
  returned: when the cluster was read
  type: list
  elements: str
  version_added: 0.3.0
purged:
  description: The same of those that were uninstalled.
  returned: when the cluster was read
  type: list
  elements: str
  version_added: 0.3.0
findings:
  description: The findings of the releases that have failed.
  returned: when the cluster was read
  type: list
  elements: dict
  version_added: 0.3.0
ready:
  description: Whether every release is ready.
  returned: when the cluster was read
  type: bool
verified:
  description: Whether every release is verified.
  returned: when the cluster was read
  type: bool
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, KUBERNETES_OPTIONS
from ..module_utils._core.task import Task
from ..module_utils._core.traits import REFUSE_BLANK
from ..module_utils._helm.release_list import RELEASES_OPTION
from ..module_utils._release.task import manage_releases

OPTIONS = {
    **AWS_OPTIONS,
    **KUBERNETES_OPTIONS,
    "releases": {**RELEASES_OPTION, "required": True},
    "list_name": {"type": "str", **REFUSE_BLANK},
    "purge": {"type": "bool", "default": False},
    "after_changes": {"type": "bool", "default": False},
    "ignore": IGNORE_OPTION,
    "binary_path": {"type": "path"},
    "wait_timeout": {"type": "int", "default": 1800},
}
TASK = Task(OPTIONS, manage_releases, required_by={"context": "kubeconfig"})


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()

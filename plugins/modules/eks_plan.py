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
  - It refuses what cannot work before the role has changed anything, and warns of what a teardown would orphan.
  - It exists for the role. Its options and return values may change with it.
options:
  cluster_region:
    description: The role's C(eks_region), which must agree with O(region).
    type: str
  node_role_arn:
    description: The role's C(eks_node_role_arn).
    type: str
  permissions_boundary:
    description: The role's C(eks_permissions_boundary).
    type: str
  iam_path:
    description: The role's C(eks_iam_path).
    type: str
  nodegroups:
    description: The role's C(eks_nodegroups).
    type: list
    elements: dict
  purge_nodegroups:
    description: The role's C(eks_purge_nodegroups).
    type: bool
    default: false
  addons:
    description: The role's C(eks_addons).
    type: list
    elements: dict
    default: []
  access_entries:
    description: The role's C(eks_access_entries).
    type: list
    elements: dict
    default: []
  storage:
    description: The role's C(eks_storage).
    type: bool
  kubeconfig:
    description: The role's C(eks_kubeconfig).
    type: path
  namespace:
    description: The role's C(eks_namespace).
    type: str
  release_name:
    description: The role's C(eks_release_name).
    type: str
  min_nodes:
    description: The role's C(eks_min_nodes).
    type: int
  confirm_delete:
    description: The role's C(eks_confirm_delete).
    type: str
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.cluster, nodeready.aws.findings]
"""

EXAMPLES = r"""
- name: See what the role would need for a cluster
  nodeready.aws.eks_plan:
    name: ci
    subnets: "{{ subnets }}"
"""

RETURN = r"""
check_mode:
  description: Whether the task ran in check mode, by flag or by keyword.
  returned: success
  type: bool
region:
  description: The cluster's region.
  returned: success
  type: str
exists:
  description: Whether the cluster exists.
  returned: success
  type: bool
owned:
  description: Whether the role created the cluster, or is about to.
  returned: success
  type: bool
iam_roles:
  description: The purposes of the IAM roles to make or complete, or to delete.
  returned: success
  type: list
  elements: str
auto_mode:
  description: Whether the cluster will use Auto Mode.
  returned: when O(state=present)
  type: bool
cni_policy:
  description: Whether the node role needs the CNI's policy, because vpc-cni has no identity of its own.
  returned: when O(state=present)
  type: bool
cluster:
  description: Options for M(nodeready.aws.eks_cluster).
  returned: when O(state=present)
  type: dict
nodegroups:
  description: Options for M(nodeready.aws.eks_nodegroups).
  returned: when O(state=present)
  type: dict
addons:
  description: The add-ons that go before the nodes and after them.
  returned: when O(state=present)
  type: dict
storage:
  description: Whether the cluster gets a default StorageClass.
  returned: when O(state=present)
  type: bool
gate:
  description: Options for M(nodeready.aws.eks_cluster_ready).
  returned: when O(state=present)
  type: dict
gate_between_steps:
  description: Whether this is an upgrade of a cluster that has nodes.
  returned: when O(state=present)
  type: bool
orphans:
  description: The C(load_balancers) and C(volumes) that deleting the cluster leaves behind.
  returned: when O(state=absent)
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cluster.wanted import SETTING_OPTIONS
from ..module_utils._options import AWS_OPTIONS, IGNORE_OPTION
from ..module_utils._role.task import plan_role
from ..module_utils._run import run_module


def main() -> None:
    options = {
        **AWS_OPTIONS,
        **SETTING_OPTIONS,
        "name": {"type": "str", "required": True},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "cluster_region": {"type": "str"},
        "node_role_arn": {"type": "str"},
        "permissions_boundary": {"type": "str"},
        "iam_path": {"type": "str"},
        "nodegroups": {"type": "list", "elements": "dict"},
        "purge_nodegroups": {"type": "bool", "default": False},
        "addons": {"type": "list", "elements": "dict", "default": []},
        "access_entries": {"type": "list", "elements": "dict", "default": []},
        "storage": {"type": "bool"},
        "kubeconfig": {"type": "path"},
        "namespace": {"type": "str"},
        "release_name": {"type": "str"},
        "ignore": IGNORE_OPTION,
        "min_nodes": {"type": "int"},
        "confirm_delete": {"type": "str"},
    }
    run_module(AnsibleModule(options, supports_check_mode=True), plan_role)


if __name__ == "__main__":
    main()

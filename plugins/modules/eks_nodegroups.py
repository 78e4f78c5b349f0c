#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_nodegroups
short_description: Manage several EKS managed node groups at the same time
version_added: 0.1.0
description:
  - Converges a list of groups concurrently, each as M(nodeready.aws.eks_nodegroup) would.
  - Every group is planned and checked before any is changed, and one that is refused stops them all.
  - A group that fails later, or is broken already, neither stops nor hides the others.
author: The nodeready.aws maintainers (@nodeready)
options:
  nodegroups:
    description: The groups, each with the options of M(nodeready.aws.eks_nodegroup).
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The node group's name.
        type: str
        required: true
      state:
        description: Whether the group should exist. With V(absent), the options that describe it are not read.
        type: str
        choices: [present, absent]
        default: present
      node_role:
        description: Name or ARN of the nodes' IAM role. Needed to create a group. Immutable.
        type: str
      subnets:
        description: IDs of the nodes' subnets. A new group gets the cluster's when they are omitted. Immutable.
        type: list
        elements: str
      instance_types:
        description: EC2 instance types. A new group gets its launch template's, or else V(t3.medium). Immutable.
        type: list
        elements: str
      ami_type:
        description:
          - Any AMI type that EKS knows, such as V(BOTTLEROCKET_ARM_64). Immutable.
          - A new group gets the Amazon Linux 2023 image for its instance types' architecture and accelerator.
        type: str
      capacity_type:
        description: V(ON_DEMAND), which a new group gets, V(SPOT) or V(CAPACITY_BLOCK). Immutable.
        type: str
      disk_size:
        description: Size of the root volume in GiB. Not with a launch template. Immutable.
        type: int
      remote_access:
        description: SSH access to the nodes. Not with a launch template. Immutable.
        type: dict
        suboptions:
          ec2_ssh_key:
            description: Name of an EC2 key pair.
            type: str
          source_sg:
            description: IDs of the security groups that may connect. Without any, EKS opens the port to everyone.
            type: list
            elements: str
      launch_template:
        description: The EC2 launch template. Which template it is, is immutable.
        type: dict
        suboptions:
          id:
            description: Its ID. Used in place of the name when both are given.
            type: str
          name:
            description: Its name.
            type: str
          version:
            description:
              - A number, V($Latest) or V($Default). A move, even to an older one, B(replaces the nodes).
              - When omitted, a new group gets the default version and a live group keeps its own.
            type: str
      version:
        description:
          - The Kubernetes version, in quotes, such as V("1.34"). Raising it B(replaces the nodes). It cannot go down.
          - When omitted, a new group gets the cluster's and a live group keeps its own.
        type: raw
      release_version:
        description: The AMI release, such as V(1.34.1-20251120). Changing it B(replaces the nodes).
        type: str
      force:
        description: While nodes are replaced, terminate one even if a disruption budget keeps a pod on it.
        type: bool
        default: false
      scaling_config:
        description: The group's size. A size that is omitted keeps its live value.
        type: dict
        suboptions:
          min_size:
            description: The fewest nodes. A new group gets 1, or 0 if it starts with none.
            type: int
          max_size:
            description: The most nodes. A new group gets 2, or as many as it starts with.
            type: int
          desired_size:
            description:
              - The number of nodes, enforced on every run. Leave it out when an autoscaler owns the size.
              - When omitted, the live number is kept, and moved only as far as the range demands.
            type: int
          initial_size:
            description: The number of nodes at creation only. When omitted, it is 1, or the size of the group replaced.
            type: int
      labels:
        description: Kubernetes labels for the nodes. Keys keep their case.
        type: dict
      purge_labels:
        description: When labels are given, remove the others. Those of AWS and eksctl always stay.
        type: bool
        default: true
      taints:
        description: Kubernetes taints for the nodes. A taint is known by its key and effect.
        type: list
        elements: dict
        suboptions:
          key:
            description: The taint's key.
            type: str
            required: true
          value:
            description: The taint's value, if it has one.
            type: raw
          effect:
            description: V(NO_SCHEDULE), V(NO_EXECUTE) or V(PREFER_NO_SCHEDULE), also spelled like V(NoSchedule).
            type: str
            required: true
      purge_taints:
        description: When taints are given, remove the others.
        type: bool
        default: true
      tags:
        description: AWS tags of the group. EKS does not copy them to instances, which a launch template can tag.
        type: dict
        aliases: [resource_tags]
      purge_tags:
        description: When tags are given, remove the others. Those of AWS and eksctl always stay.
        type: bool
        default: true
      update_config:
        description: How EKS replaces nodes.
        type: dict
        suboptions:
          max_unavailable:
            description: How many nodes are replaced at once.
            type: int
          max_unavailable_percentage:
            description: The same, as a percentage. Give only one of the two.
            type: int
          update_strategy:
            description: V(DEFAULT) launches new nodes first. V(MINIMAL) removes old ones first.
            type: str
      node_repair_config:
        description: Automatic repair of unhealthy nodes.
        type: dict
        suboptions:
          enabled:
            description: Whether nodes are repaired. Other suboptions imply V(true), and V(false) voids them.
            type: bool
          max_unhealthy_node_threshold_count:
            description: Repairs stop above this many unhealthy nodes.
            type: int
          max_unhealthy_node_threshold_percentage:
            description: The same, as a percentage. Give only one of the two.
            type: int
          max_parallel_nodes_repaired_count:
            description: How many nodes are repaired at once.
            type: int
          max_parallel_nodes_repaired_percentage:
            description: The same, as a percentage. Give only one of the two.
            type: int
          node_repair_config_overrides:
            description: What to do about particular faults. The list replaces the live one.
            type: list
            elements: dict
            suboptions:
              node_monitoring_condition:
                description: The condition that the node monitoring agent reports.
                type: str
                required: true
              node_unhealthy_reason:
                description: The reason that it gives.
                type: str
                required: true
              min_repair_wait_time_mins:
                description: Minutes to wait before acting.
                type: int
                required: true
              repair_action:
                description: V(Replace), V(Reboot) or V(NoAction).
                type: str
                required: true
      warm_pool_config:
        description: A pool of instances that are initialised in advance.
        type: dict
        suboptions:
          enabled:
            description: Whether there is a pool. Other suboptions imply V(true), and V(false) voids them.
            type: bool
          min_size:
            description: The fewest instances in the pool.
            type: int
          max_group_prepared_capacity:
            description: The most instances in the pool and the group together.
            type: int
          pool_state:
            description: V(STOPPED), V(RUNNING) or V(HIBERNATED).
            type: str
          reuse_on_scale_in:
            description: Whether instances return to the pool when the group shrinks.
            type: bool
      on_failed:
        description:
          - What to do when the group is C(CREATE_FAILED), or only its failed eksctl stack exists. A group that is still
            C(CREATING) counts too, once its cause is permanent and the task asks for other immutable settings.
          - V(recreate) deletes the failed group and creates it again. It refuses if the group runs workloads, or
            if that cannot be checked. A stack is never deleted.
        type: str
        choices: [fail, recreate]
        default: fail
      replaces:
        description:
          - The name of a group that this one takes over from, which is the way to change something immutable.
          - Once this group is ready and the old group's pods fit elsewhere, the old group is drained and B(deleted).
          - Without waiting, only this group is created, and a later run that waits does the rest.
          - Nothing happens when the old group does not exist, so the option can stay in the task.
        type: str
      drain:
        description: How the group that is replaced is drained.
        type: dict
        suboptions:
          delete_bare_pods:
            description: Also evict pods without a controller, which nothing starts again.
            type: bool
            default: false
          delete_emptydir_data:
            description: Also evict pods with an emptyDir volume, whose data is lost.
            type: bool
            default: false
          timeout:
            description: Seconds for the pods of one node to leave and to start elsewhere.
            type: int
            default: 900
      ignore:
        description: Findings to accept for this group, beside those of the task.
        type: list
        elements: dict
        suboptions:
          code:
            description: The finding's code.
            type: str
            required: true
          object:
            description: Accept it for this object only.
            type: str
  purge:
    description:
      - B(Delete) the cluster's other managed groups, once the listed ones are healthy. An empty list deletes all.
      - EKS drains them regardless of disruption budgets. O(nodegroups[].replaces) is the careful way.
    type: bool
    default: false
  node_role:
    description: The role for a group that is created without its own. Live groups are not compared with it.
    type: str
  subnets:
    description: The subnets for a group that is created without its own. Live groups are not compared with them.
    type: list
    elements: str
  version:
    description:
      - The Kubernetes version, in quotes, for groups that state none. Raising it B(replaces their nodes).
      - Groups with a custom image are left out.
    type: raw
extends_documentation_fragment:
  - nodeready.aws.aws
  - nodeready.aws.findings
  - nodeready.aws.nodegroup
seealso:
  - module: nodeready.aws.eks_nodegroup
"""

EXAMPLES = r"""
- name: Converge two groups at the same time
  nodeready.aws.eks_nodegroups:
    cluster_name: ci
    node_role: "{{ node_role_arn }}"
    nodegroups:
      - name: general
        scaling_config: {min_size: 1, max_size: 3, initial_size: 2}
      - name: batch
        capacity_type: SPOT
        instance_types: [m6i.large, m5.large]
        scaling_config: {min_size: 0, max_size: 20, initial_size: 0}
        taints:
          - {key: dedicated, value: batch, effect: NoSchedule}

- name: Delete every managed group of the cluster
  nodeready.aws.eks_nodegroups:
    cluster_name: ci
    nodegroups: []
    purge: true
"""

RETURN = r"""
nodegroups:
  description:
    - The outcome of each group in the order given, then of each that was purged.
    - Each also has the return values of M(nodeready.aws.eks_nodegroup).
  type: list
  elements: dict
  returned: unless an option is invalid or the cluster cannot be read
  contains:
    name:
      description: The group's name.
      type: str
    state:
      description: V(present) or V(absent), as wanted.
      type: str
    changed:
      description: Whether this group was changed.
      type: bool
    failed:
      description: Whether this group failed.
      type: bool
    msg:
      description: What was done, or why it failed.
      type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._nodegroup.options import NODEGROUP_OPTIONS, TASK_OPTIONS
from ..module_utils._nodegroup.task import manage_nodegroups
from ..module_utils._options import AWS_OPTIONS, IGNORE_OPTION
from ..module_utils._run import run_module


def main() -> None:
    options = {
        **AWS_OPTIONS,
        **TASK_OPTIONS,
        "nodegroups": {"type": "list", "elements": "dict", "required": True, "options": NODEGROUP_OPTIONS},
        "purge": {"type": "bool", "default": False},
        "node_role": {"type": "str"},
        "subnets": {"type": "list", "elements": "str"},
        "version": {"type": "raw"},
        "ignore": IGNORE_OPTION,
    }
    run_module(AnsibleModule(argument_spec=options, supports_check_mode=True), manage_nodegroups)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_nodegroup
short_description: Manage an EKS managed node group, and wait until its nodes are Ready
version_added: 0.1.0
description:
  - Creates, updates, replaces or deletes one managed node group.
  - Plans first, and refuses a change that EKS cannot make before changing anything.
  - Never reports a failed group as ok. While waiting it watches Auto Scaling and Kubernetes, and stops with the cause.
author: The nodeready.aws maintainers (@nodeready)
options:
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
extends_documentation_fragment:
  - nodeready.aws.aws
  - nodeready.aws.findings
  - nodeready.aws.nodegroup
seealso:
  - module: nodeready.aws.eks_nodegroups
  - module: nodeready.aws.eks_nodegroup_info
  - module: nodeready.aws.eks_cluster_ready
"""

EXAMPLES = r"""
- name: Create a group, and wait until its nodes are Ready
  nodeready.aws.eks_nodegroup:
    cluster_name: ci
    name: general
    node_role: "{{ node_role_arn }}"
    subnets: "{{ subnets }}"
    scaling_config: {min_size: 1, max_size: 3, initial_size: 2}

- name: Set its labels, leaving its size and all else as they are
  nodeready.aws.eks_nodegroup:
    cluster_name: ci
    name: general
    labels: {team: platform}

- name: Move its pods to a new group of Graviton instances, then delete it
  nodeready.aws.eks_nodegroup:
    cluster_name: ci
    name: general-arm
    replaces: general
    instance_types: [m7g.large]
    labels: {team: platform}
    drain: {delete_emptydir_data: true}

- name: Scale to zero for the night
  nodeready.aws.eks_nodegroup:
    cluster_name: ci
    name: general-arm
    scaling_config: {min_size: 0, desired_size: 0}

- name: Delete the group
  nodeready.aws.eks_nodegroup:
    cluster_name: ci
    name: general-arm
    state: absent
"""

RETURN = r"""
nodegroup_name:
  description: The group's name.
  type: str
  returned: always
cluster_name:
  description: The cluster's name.
  type: str
  returned: always
plan:
  description: What was done, or would be, one line for each change. It says when nodes are replaced or removed.
  type: list
  elements: str
  returned: always
nodes_checked:
  description: Whether the group's nodes were seen in Kubernetes.
  type: bool
  returned: always
nodes:
  description: How many nodes are wanted, have joined and are Ready.
  type: dict
  returned: when the nodes were checked
  sample: {desired: 2, total: 2, ready: 2}
findings:
  description: Faults and doubts, each with C(code), C(severity), C(object), C(message), C(remedy) and C(caused_by).
  type: list
  elements: dict
  returned: always
checks:
  description: The checks made before changing anything, each with C(name), C(status) and the C(reason) for a skip.
  type: list
  elements: dict
  returned: always
nodegroup_arn:
  description: The group's ARN.
  type: str
  returned: when the group exists
status:
  description: The group's status in EKS, such as V(ACTIVE).
  type: str
  returned: when the group exists
health:
  description: The C(issues) that EKS reports.
  type: dict
  returned: when the group exists
version:
  description: The Kubernetes version.
  type: str
  returned: when the group exists
release_version:
  description: The AMI release, or the ID of a custom image.
  type: str
  returned: when the group exists
created_at:
  description: When the group was created, in ISO 8601.
  type: str
  returned: when the group exists
modified_at:
  description: When it last changed, in ISO 8601.
  type: str
  returned: when the group exists
capacity_type:
  description: The capacity type.
  type: str
  returned: when the group exists
ami_type:
  description: The AMI type.
  type: str
  returned: when the group exists
node_role:
  description: The ARN of the nodes' role.
  type: str
  returned: when the group exists
instance_types:
  description: The instance types. Empty when the launch template sets the type.
  type: list
  elements: str
  returned: when the group exists
subnets:
  description: The subnet IDs.
  type: list
  elements: str
  returned: when the group exists
disk_size:
  description: The size of the root volume in GiB. Null with a launch template.
  type: int
  returned: when the group exists
scaling_config:
  description: C(min_size), C(max_size) and C(desired_size).
  type: dict
  returned: when the group exists
remote_access:
  description: C(ec2_ssh_key) and C(source_security_groups), if set.
  type: dict
  returned: when the group exists
launch_template:
  description: C(id), C(name) and C(version), if there is one.
  type: dict
  returned: when the group exists
labels:
  description: The Kubernetes labels.
  type: dict
  returned: when the group exists
taints:
  description: The taints, each with C(key), C(effect) and any C(value).
  type: list
  elements: dict
  returned: when the group exists
tags:
  description: The AWS tags.
  type: dict
  returned: when the group exists
resources:
  description: C(auto_scaling_groups) and any C(remote_access_security_group).
  type: dict
  returned: once EKS has made them
update_config:
  description: How nodes are replaced.
  type: dict
  returned: when the group exists
node_repair_config:
  description: The repair settings.
  type: dict
  returned: when set
warm_pool_config:
  description: The warm pool settings.
  type: dict
  returned: when set
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._nodegroup.options import NODEGROUP_OPTIONS, TASK_OPTIONS
from ..module_utils._nodegroup.task import manage_nodegroup
from ..module_utils._options import AWS_OPTIONS
from ..module_utils._run import run_module


def main() -> None:
    options = {**AWS_OPTIONS, **TASK_OPTIONS, **NODEGROUP_OPTIONS}
    run_module(AnsibleModule(argument_spec=options, supports_check_mode=True), manage_nodegroup)


if __name__ == "__main__":
    main()

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from textwrap import indent

# The options of a group's own launch template that are also those of template_defaults.
_TEMPLATE = r"""
root_volume:
  description:
    - The volume that holds images and pods' data. On Bottlerocket that is the data volume.
    - The group then owns a launch template. A change B(replaces the nodes).
  type: dict
  version_added: 0.2.0
  suboptions:
    size:
      description: Its size in GiB. A new group gets 20, or 50 on Windows, or what its own image has.
      type: int
    type:
      description: V(gp3), which a new group gets, V(gp2), V(io1), V(io2) or V(standard).
      type: str
    iops:
      description: Provisioned IOPS. V(io1) and V(io2) need them, and V(gp3) takes them.
      type: int
    throughput:
      description: MiB a second, for V(gp3).
      type: int
    encrypted:
      description: Whether it is encrypted. On Bottlerocket this covers the system volume too.
      type: bool
    kms_key_id:
      description:
        - The KMS key's ARN, ID or alias, which implies encryption.
        - The key's policy must let the service-linked role of Auto Scaling use it.
      type: str
metadata_options:
  description:
    - The instance metadata service (IMDS).
    - The group then owns a launch template. A change B(replaces the nodes).
  type: dict
  version_added: 0.2.0
  suboptions:
    http_tokens:
      description: V(required) allows IMDSv2 alone, and V(optional) IMDSv1 too.
      type: str
    http_put_response_hop_limit:
      description:
        - With V(1), only pods on the host's network reach IMDSv2. With V(2), all pods do.
        - A new group gets what EKS gives a group without a template.
      type: int
    http_endpoint:
      description: V(enabled) or V(disabled). Nodes of EKS's images cannot join without it.
      type: str
    instance_metadata_tags:
      description: V(enabled) or V(disabled). Whether the instance's tags can be read from it.
      type: str
instance_tags:
  description:
    - AWS tags of the instances, their volumes and their first network interfaces.
    - The group then owns a launch template. A change B(replaces the nodes).
  type: dict
  version_added: 0.2.0
"""
_AS_DEFAULTS = _TEMPLATE.replace("    - The group then owns a launch template. A change B(replaces the nodes).\n", "")

# The options of eks_nodegroup, which are also those of each item of eks_nodegroups.
_GROUP = r"""
name:
  description: The node group's name.
  type: str
  required: true
state:
  description:
    - Whether the group should exist. With V(stopped) or V(absent), the options that describe it are not read.
    - V(stopped) remembers its sizes and B(ends its nodes). V(present) brings them back.
  type: str
  choices: [present, stopped, absent]
  default: present
node_role:
  description: Name or ARN of the nodes' IAM role. Needed to create a group. Immutable.
  type: str
subnets:
  description: IDs of the nodes' subnets. A new group gets the cluster's when they are omitted. Immutable.
  type: list
  elements: str
zones:
  description: Keep only the subnets in these availability zones, by name or ID. Each zone must have one. Immutable.
  type: list
  elements: str
  version_added: 0.2.0
subnet_type:
  description:
    - In place of C(subnets), put a new group into all private or public subnets of the cluster's VPC. Those have the
      tag C(kubernetes.io/role/internal-elb) or C(kubernetes.io/role/elb). Where none has, the cluster's own subnets are
      told apart by whether they give public addresses.
    - A group that exists stays where it is.
  type: str
  choices: [private, public]
  version_added: 0.3.0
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
  description: Size of the root volume in GiB. Not with C(launch_template). Immutable, unless the group owns a template.
  type: int
remote_access:
  description: SSH access to the nodes. Not with C(launch_template). Immutable, unless the group owns a template.
  type: dict
  suboptions:
    ec2_ssh_key:
      description: Name of an EC2 key pair.
      type: str
    public_key:
      description:
        - In its place, an OpenSSH public key or the path of its file, which is imported as a key pair.
        - That pair is deleted when a purge removes the cluster's last group.
      type: str
      version_added: 0.2.0
    source_sg:
      description: IDs of the security groups that may connect. Without any, EKS opens the port to everyone.
      type: list
      elements: str
launch_template:
  description: An EC2 launch template that you manage yourself. Which template it is, is immutable.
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
security_groups:
  description:
    - IDs of security groups that the nodes get beside the cluster's. V([]) removes them.
    - The group then owns a launch template. A change B(replaces the nodes).
  type: list
  elements: str
  version_added: 0.2.0
kubelet:
  description:
    - Fields of a KubeletConfiguration in camelCase, such as C(maxPods). V({}) removes them.
    - On Bottlerocket each becomes its setting, and one that has none is refused. Not for Windows.
    - The group then owns a launch template. A change B(replaces the nodes).
  type: dict
  version_added: 0.2.0
user_data:
  description:
    - For Amazon Linux a script, a cloud-config, a NodeConfig or a MIME archive of those. For Bottlerocket TOML, and
      for Windows PowerShell. Give it as text, not base64. V(none) removes it.
    - It is never shown, but whoever may read the launch template or reach a node's metadata can read it.
    - The group then owns a launch template. A change B(replaces the nodes).
  type: str
  version_added: 0.2.0
image_id:
  description:
    - The ID of your own AMI. C(ami_type) then names the family that it is built from, by default Amazon Linux 2023,
      and the settings that join the cluster are written for you. With V(CUSTOM), the user data goes as it is.
    - The group then owns a launch template. A change B(replaces the nodes).
  type: str
  version_added: 0.2.0
placement_group:
  description:
    - The name of an EC2 placement group that exists, or V(none). One with the cluster strategy takes a single zone.
    - The group then owns a launch template. A change B(replaces the nodes).
  type: str
  version_added: 0.3.0
efa:
  description:
    - Give the nodes an Elastic Fabric Adapter on each network card that takes one. The group must be in a single zone.
    - A new group that states no C(placement_group) gets one of its own, with the cluster strategy.
    - Pods get the adapters from AWS's device plugin, which the role installs with C(eks_device_plugins).
    - The group then owns a launch template. A change B(replaces the nodes).
  type: bool
  version_added: 0.3.0
version:
  description:
    - The Kubernetes version, in quotes, such as V("1.36"). Changing it B(replaces the nodes).
    - When omitted, a new group gets the cluster's and a live group keeps its own.
  type: raw
release_version:
  description:
    - The AMI release, such as V(1.36.2-20260120). Changing it B(replaces the nodes).
    - V(latest) is the newest that AWS has published for the group's AMI type and Kubernetes version, so a run
      B(replaces the nodes) whenever there is a newer one. It leaves a custom image alone.
  type: str
roll:
  description:
    - How a new version, release or launch template reaches the nodes.
    - With V(eks), EKS replaces them. It evicts a pod before its successor starts, and cannot be stopped.
    - V(blue_green) makes a new group, moves the pods with no gap where their owners allow two at once, and B(deletes)
      the old group once the workloads are well. The new group has a numbered name in EKS, such as C(general-r2), and
      later tasks still find it by the name that they give.
  type: str
  choices: [eks, blue_green]
  default: eks
  version_added: 0.3.0
force:
  description: While nodes are replaced, terminate one even if a disruption budget keeps a pod on it.
  type: bool
  default: false
allow_rollback:
  description:
    - Let the version be the minor one before the group's, ahead of a rollback of the control plane.
    - EKS allows that for seven days after the cluster's upgrade.
  type: bool
  default: false
  version_added: 0.2.0
scaling_config:
  description: The group's size. An omitted size keeps its live value, or comes from the group replaced.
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
      description: The number of nodes at creation only. When omitted, it is 1.
      type: int
labels:
  description: Kubernetes labels for the nodes. Keys keep their case.
  type: dict
purge_labels:
  description: When labels are given, remove the others. Those of AWS and eksctl always stay.
  type: bool
  default: true
taints:
  description:
    - Kubernetes taints for the nodes. A taint is known by its key and effect.
    - An entry may be written as for kubectl, such as V(gpu=true:NoSchedule).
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
propagate_tags:
  description: >-
    Keep the tags of a live group's Auto Scaling group in step, with those by which Cluster Autoscaler scales from zero.
    A new group gets them in any case.
  type: bool
  default: true
  version_added: 0.3.0
tags:
  description: AWS tags of the group and of its Auto Scaling group. Instances get C(instance_tags) instead.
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
on_immutable_change:
  description:
    - What to do when the task asks for a change that EKS cannot make in a live group.
    - V(replace) makes a new group, drains the old one and B(deletes) it, as C(replaces) does. The new group has a
      numbered name in EKS, such as C(general-r2), and later tasks still find it by the name that they give.
  type: str
  choices: [fail, replace]
  default: fail
  version_added: 0.2.0
replaces:
  description:
    - The name of a group that this one takes over from, which is the way to change something immutable.
    - Once this group is ready and the old group's pods fit elsewhere, the old group is drained and B(deleted).
    - The drain stops, and the old group stays, if a workload does not regain the Ready pods that it had.
    - Without waiting, only this group is created, and a later run that waits does the rest.
    - Nothing happens when the old group does not exist. Take the option out before that name is used again.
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
      description: Seconds for evicted pods to leave and their workloads to be Ready again, also after a roll.
      type: int
      default: 900
"""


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
    one off by its code. The collection's docs/reference/nodegroups.md lists them.
attributes:
  check_mode:
    description: Returns the plan and runs the preflight checks.
    support: full
  diff_mode:
    description: Shows the plan, and the group before and after it.
    support: full
"""

    ONE: str = "options:" + indent(_GROUP + _TEMPLATE, "  ")

    MANY: str = (
        r"""
options:
  template_defaults:
    description:
      - Settings of the launch template of each group that is created, where the group states none of its own.
      - They stay with that group. B(A live group is never changed by them), nor by a later change of them.
      - A group with C(launch_template) does not get them. A caller who may not make templates gets a warning, and
        the group is created without.
    type: dict
    version_added: 0.2.0
    suboptions:"""
        + indent(_AS_DEFAULTS, "      ")
        + r"""
  nodegroups:
    description: The groups, each with the options of M(nodeready.aws.eks_nodegroup).
    type: list
    elements: dict
    required: true
    suboptions:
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
"""
        + indent(_GROUP + _TEMPLATE, "      ")
    )

# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  state:
    description: Whether the cluster should exist.
    type: str
    choices: [present, absent]
    default: present
  version:
    description:
      - The Kubernetes minor version, in quotes, such as V("1.36").
      - Without it a new cluster gets EKS's default or, if that is out of standard support, the oldest that is not.
      - The next minor version upgrades the control plane. A skipped minor is refused.
      - An earlier one is refused too, unless a rollback is asked for.
    type: raw
  role_arn:
    description: The control plane's IAM role. Needed at creation, and cannot change.
    type: str
  subnets:
    description: Subnet ids in at least two availability zones. Needed at creation, and can change within the VPC.
    type: list
    elements: str
  security_groups:
    description: Additional security groups of the control plane, by name or id.
    type: list
    elements: str
  endpoint_public_access:
    description: Whether the Kubernetes API is reachable from the internet. On for a new cluster.
    type: bool
  endpoint_private_access:
    description:
      - Whether the Kubernetes API is reachable inside the VPC.
      - On for a new cluster whose public endpoint is off or limited, so that its nodes can join.
    type: bool
  public_access_cidrs:
    description: The address ranges that may reach the public endpoint. Ignored while that is off.
    type: list
    elements: str
  logging:
    description:
      - The control plane logs to send to CloudWatch. Those not listed are turned off.
      - Any of V(api), V(audit), V(authenticator), V(controllerManager) and V(scheduler).
    type: list
    elements: str
  authentication_mode:
    description:
      - Where the cluster looks up who may use it. A new cluster gets V(API_AND_CONFIG_MAP).
      - It moves only from V(CONFIG_MAP) towards V(API), and never unasked.
    type: str
    choices: [CONFIG_MAP, API_AND_CONFIG_MAP, API]
  encryption_key_arn:
    description: The KMS key that encrypts Secrets. It can be added later, but neither changed nor removed.
    type: str
  deletion_protection:
    description:
      - Whether EKS refuses to delete the cluster.
      - A protected cluster is deleted only by a task that has both O(state=absent) and O(deletion_protection=false).
    type: bool
  auto_mode:
    description: Whether EKS Auto Mode provides compute, block storage and load balancing.
    type: bool
  auto_mode_node_pools:
    description: Auto Mode's built-in pools. Turning it on without this gives V(general-purpose) and V(system).
    type: list
    elements: str
  auto_mode_node_role_arn:
    description: The IAM role of the nodes in the built-in pools. It cannot change while Auto Mode is on.
    type: str
  service_ipv4_cidr:
    description: The range that Services get their addresses from. It cannot change.
    type: str
  ip_family:
    description:
      - The address family of pods and Services. It cannot change.
      - V(ipv6) needs dual-stack subnets, and takes no O(service_ipv4_cidr).
    type: str
    choices: [ipv4, ipv6]
  support_type:
    description:
      - What happens when the version's standard support ends. EKS's default is V(extended), at six times the price.
      - With V(standard), EKS upgrades the control plane then.
    type: str
    choices: [standard, extended]
    version_added: 0.2.0
  log_retention_days:
    description:
      - For how many days CloudWatch keeps the control plane's logs, such as V(30), V(90) or V(365). V(0) is forever.
      - With it, the log group is made before logging starts, and gets O(tags). A lower number deletes older events.
    type: int
    version_added: 0.2.0
  creator_admin:
    description:
      - Whether the caller becomes the administrator of a new cluster. It does unless this is V(false).
      - It has no effect on an existing cluster.
    type: bool
    version_added: 0.2.0
  zonal_shift:
    description: Whether Application Recovery Controller can shift the cluster's traffic away from an impaired zone.
    type: bool
    version_added: 0.2.0
  control_plane_tier:
    description:
      - The control plane's capacity. One of V(standard), V(tier-xl), V(tier-2xl), V(tier-4xl) and V(tier-8xl).
      - All but V(standard) cost extra by the hour.
    type: str
    version_added: 0.2.0
  tags:
    description: The cluster's tags. With O(log_retention_days), its log group gets them too.
    type: dict
    aliases: [resource_tags]
"""

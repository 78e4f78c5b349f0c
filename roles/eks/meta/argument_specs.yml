---
# Write each variable's description and version_added. `make generate` adds the rest from the role's steps.
# Under the name `main`, Ansible would check the variables itself. It refuses nulls and short forms, and prints values.
argument_specs:
  main.yml:
    short_description: An EKS cluster on which the next helm install works
    description:
      - Converges IAM roles, the control plane, access, add-ons, node groups, storage and a kubeconfig, then runs
        the gate.
      - A variable that is null counts as undefined. A list may be given as text, with commas or spaces.
      - It leaves C(eks_kubeconfig_path), the gate's result in C(eks_ready) and the cluster in C(eks_cluster_result).
    author: The nodeready.aws maintainers (@nodeready)
    version_added: 0.1.0
    options:
      eks_cluster_name:
        description: The cluster's name. Required, unless O(eks_eksctl_config) gives it.
        type: str
      eks_eksctl_config:
        description: The path of an eksctl ClusterConfig that gives the other variables. One that is also set wins.
        version_added: 0.2.0
        type: str
      eks_eksctl_as_managed:
        description: Read the file's self-managed C(nodeGroups) as managed groups. Those that eksctl has made stay.
        version_added: 0.3.0
        type: bool
        default: false
      eks_defaults_of:
        description: With V(eksctl), which an eksctl file implies, a new network or node group gets eksctl's defaults,
          and O(eks_vpc) is no obstacle for a cluster in another network. In a cluster that is not the role's own,
          service accounts keep their IAM roles.
        version_added: 0.3.0
        type: str
        choices:
          - role
          - eksctl
      eks_state:
        description: V(present); V(stopped), which takes every managed node group to zero until the next V(present);
          or V(absent), which deletes the cluster and all that the role made for it.
        type: str
        choices:
          - present
          - stopped
          - absent
        default: present
      eks_region:
        description: The AWS region. Without it, C(module_defaults), the environment or the profile decides.
        type: str
      eks_profile:
        description: The AWS profile for every step and for the kubeconfig. It goes before keys in the environment.
        version_added: 0.3.0
        type: str
      eks_account:
        description: The id of the AWS account that the run must be in, in quotes.
        version_added: 0.3.0
        type: str
      eks_adopt:
        description: Give an existing cluster the role's defaults, and take over its self-managed add-ons.
        type: bool
        default: false
      eks_subnets:
        description: Subnet ids in at least two zones, for a new cluster and for new groups that name none.
        type: list
        elements: str
      eks_subnet_tags:
        description: Tags by which the subnets are found, in place of eks_subnets.
        type: dict
      eks_vpc:
        description: The options of eks_vpc for the network that a new cluster gets when no subnets are given.
        type: dict
      eks_orphans:
        description: What a teardown does about load balancers and volumes, which is warn, fail or delete.
        type: str
        choices:
          - warn
          - fail
          - delete
        default: warn
      eks_security_groups:
        description: Additional security groups of the control plane, by name or id.
        type: list
        elements: str
      eks_version:
        description: The Kubernetes minor version, in quotes. Raising it upgrades control plane, add-ons and groups.
        type: str
      eks_force_upgrade:
        description: Upgrade the control plane although one of EKS's insights blocks that.
        version_added: 0.2.0
        type: bool
        default: false
      eks_role_arn:
        description: The control plane's IAM role. One is made when this is omitted.
        type: str
      eks_node_role_arn:
        description: The IAM role of new groups that name none. One is made when this is omitted.
        type: str
      eks_cluster_policies:
        description: More managed policies, by name or ARN, for the control plane's IAM role, if the role makes
          that.
        version_added: 0.3.0
        type: list
        elements: str
      eks_node_policies:
        description: More managed policies for the node roles that are made, by name or ARN.
        version_added: 0.2.0
        type: list
        elements: str
      eks_node_subnets:
        description: Subnet ids for new groups that name none, where those are not the control plane's.
        version_added: 0.2.0
        type: list
        elements: str
      eks_permissions_boundary:
        description: The ARN of the permissions boundary for the IAM roles that are made.
        type: str
      eks_iam_path:
        description: The path of the IAM roles that are made.
        type: str
      eks_endpoint_public_access:
        description: Whether the Kubernetes API is reachable from the internet.
        type: bool
      eks_endpoint_private_access:
        description: Whether the Kubernetes API is reachable inside the VPC.
        type: bool
      eks_public_access_cidrs:
        description: The address ranges that may reach the public endpoint.
        type: list
        elements: str
      eks_logging:
        description: The control plane logs to send to CloudWatch.
        type: list
        elements: str
      eks_authentication_mode:
        description: V(CONFIG_MAP), V(API_AND_CONFIG_MAP) or V(API). A new cluster gets V(API_AND_CONFIG_MAP).
        type: str
        choices:
          - CONFIG_MAP
          - API_AND_CONFIG_MAP
          - API
      eks_encryption_key_arn:
        description: The KMS key that encrypts Secrets.
        type: str
      eks_deletion_protection:
        description: Whether EKS refuses to delete the cluster. Tearing a protected one down needs V(false).
        type: bool
      eks_auto_mode:
        description: Whether the cluster uses EKS Auto Mode, in place of the default group and add-ons.
        type: bool
      eks_auto_mode_node_pools:
        description: Auto Mode's built-in pools.
        type: list
        elements: str
      eks_auto_mode_node_role_arn:
        description: The IAM role of Auto Mode's nodes. One is made when this is omitted.
        type: str
      eks_service_ipv4_cidr:
        description: The range that Services get their addresses from.
        type: str
      eks_ip_family:
        description: V(ipv4) or V(ipv6), for the pods and Services of a new cluster.
        version_added: 0.2.0
        type: str
        choices:
          - ipv4
          - ipv6
      eks_support_type:
        description: V(standard), to be upgraded when standard support ends, or V(extended), to stay and pay more.
        version_added: 0.2.0
        type: str
        choices:
          - standard
          - extended
      eks_log_retention_days:
        description: For how many days CloudWatch keeps the control plane's logs.
        version_added: 0.2.0
        type: int
      eks_delete_log_group:
        description: Whether a teardown deletes the control plane's logs.
        version_added: 0.2.0
        type: bool
        default: false
      eks_create_encryption_key:
        description: Make a KMS key, and encrypt the cluster's secrets with it. That cannot be undone. A teardown
          keeps the key.
        version_added: 0.3.0
        type: bool
        default: false
      eks_delete_encryption_key:
        description: Whether a teardown deletes the key that the role made, after 30 days in which that can be cancelled.
        version_added: 0.3.0
        type: bool
        default: false
      eks_security_group_rules:
        description: Rules for the security group of the control plane and the nodes, as in M(nodeready.aws.eks_security_group_rules).
        version_added: 0.3.0
        type: list
        elements: dict
      eks_purge_security_group_rules:
        description: Revoke the rules that the role has added and O(eks_security_group_rules) no longer lists.
        version_added: 0.3.0
        type: bool
        default: false
      eks_creator_admin:
        description: Whether whoever creates the cluster becomes its admin. On by default.
        version_added: 0.2.0
        type: bool
      eks_zonal_shift:
        description: Whether traffic can be shifted away from an impaired zone.
        version_added: 0.2.0
        type: bool
      eks_control_plane_tier:
        description: The scaling tier of the control plane, such as V(standard) or V(tier-xl).
        version_added: 0.2.0
        type: str
      eks_tags:
        description: A mapping of tags for all that the role makes, instances and volumes too.
        type: dict
      eks_access_entries:
        description: Access entries, each with the options of M(nodeready.aws.eks_access_entry).
        type: list
        elements: dict
        default: []
      eks_purge_access_entries:
        description: Delete the access entries that O(eks_access_entries) does not list.
        version_added: 0.2.0
        type: bool
        default: false
      eks_addons:
        description: Add-ons, each a name or the options of M(nodeready.aws.eks_addon), laid over the role's own.
        type: list
        elements: dict
        default: []
      eks_metrics_server:
        description: Whether a cluster that the role creates gets the add-on metrics-server. An eksctl file turns
          it on.
        version_added: 0.3.0
        type: bool
      eks_device_plugins:
        description: Install the device plugins that the listed groups' NVIDIA GPUs and EFAs need, unless the cluster
          or O(eks_releases) has others. It needs helm. On by default only with eksctl's defaults.
        version_added: 0.3.0
        type: bool
      eks_purge_addons:
        description: Delete the add-ons that are neither listed in O(eks_addons) nor the role's own.
        version_added: 0.2.0
        type: bool
        default: false
      eks_nodegroups:
        description: Groups, each a name or the options of M(nodeready.aws.eks_nodegroup). Without it, a new cluster
          gets one. A group also takes C(iam) and C(if_new), which docs/reference/role.md describes.
        type: list
        elements: dict
      eks_nodegroup_defaults:
        description: Options of M(nodeready.aws.eks_nodegroup) for every group that does not state them.
        version_added: 0.2.0
        type: dict
      eks_purge_nodegroups:
        description: Delete the groups that O(eks_nodegroups) does not list.
        type: bool
        default: false
      eks_pod_identities:
        description: AWS rights for service accounts, each with the options of M(nodeready.aws.eks_pod_identity).
        version_added: 0.2.0
        type: list
        elements: dict
      eks_purge_pod_identities:
        description: Delete the identities that O(eks_pod_identities) does not list.
        version_added: 0.2.0
        type: bool
        default: false
      eks_oidc_provider:
        description: Give the cluster an IAM OIDC provider, for IRSA roles that are made elsewhere.
        version_added: 0.2.0
        type: bool
      eks_fargate_profiles:
        description: Fargate profiles, each with the options of M(nodeready.aws.eks_fargate_profile).
        version_added: 0.2.0
        type: list
        elements: dict
      eks_storage:
        description: Provide the EBS CSI driver, its identity and a default class. On where the role made the cluster.
        type: bool
      eks_webhook_unblock:
        description: Break a webhook deadlock that keeps new nodes from becoming Ready, and allow a stop that will
          end in one.
        type: bool
        default: false
      eks_kubeconfig:
        description: The kubeconfig to write, by default C(~/.kube/eks-NAME). An empty string writes none.
        type: path
        default: ~/.kube/eks-NAME
      eks_kubeconfig_auth:
        description: V(auto), the default, V(exec) or V(token), as for M(nodeready.aws.eks_kubeconfig).
        type: str
        choices:
          - auto
          - exec
          - token
        default: auto
      eks_kubeconfig_context:
        description: The context's name. The default is the cluster's ARN.
        type: str
      eks_namespace:
        description: The namespace that the next install goes to, for the gate.
        type: str
      eks_release_name:
        description: The helm release that is installed or upgraded next, for the gate.
        type: str
      eks_manifests:
        description: What C(helm template) prints for the next install, or a list of objects, for the gate.
        type: raw
      eks_releases:
        description: Helm releases and plain objects to converge after the gate, as for M(nodeready.aws.eks_releases).
          They may use C(eks_cluster_result) and the role's other results.
        version_added: 0.2.0
        type: list
        elements: dict
      eks_release_defaults:
        description: Options for every release. Its C(values) lie beneath a release's own, and lists are replaced.
        version_added: 0.3.0
        type: dict
      eks_purge_releases:
        description: Uninstall the releases that O(eks_releases) has held, and no longer does.
        version_added: 0.3.0
        type: bool
        default: false
      eks_reports:
        description: Files for the plan, as Markdown (C(.md)) or JSON (C(.json)). The clusters of one run share
          a file.
        version_added: 0.3.0
        type: list
        elements: path
      eks_ignore:
        description: Findings to accept in every step, each a code, or a C(code) with an C(object).
        type: list
        elements: dict
      eks_min_nodes:
        description: How many Ready nodes the gate requires. None are required while all listed groups are at zero.
        type: int
      eks_require_verified:
        description: Whether the last gate fails unless its result is verified.
        version_added: 0.2.0
        type: bool
        default: false
      eks_helm_version:
        description: The major version of the helm that installs next, V(3) or V(4), for the last gate.
        version_added: 0.2.0
        type: raw
      eks_wait_timeout:
        description: Seconds that each of the control plane, add-on and node group steps may take. 3600 by default.
        type: int
        default: 3600
      eks_gate_timeout:
        description: Seconds that the gate, or breaking a deadlock, may take. 600 by default.
        type: int
        default: 600
      eks_confirm_delete:
        description: The cluster's name again, to delete a cluster that the role did not create.
        type: str

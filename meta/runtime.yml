---
requires_ansible: ">=2.16.0"
action_groups:
  eks:
    - eks_access_entry
    - eks_addon
    - eks_addons
    - eks_cluster
    - eks_cluster_info
    - eks_cluster_ready
    - eks_doctor
    - eks_export
    - eks_fargate_profile
    - eks_iam_role
    - eks_kms_key
    - eks_kubeconfig
    - eks_nodegroup
    - eks_nodegroup_info
    - eks_nodegroups
    - eks_oidc_provider
    - eks_orphans
    - eks_plan
    - eks_pod_identities
    - eks_pod_identity
    - eks_release
    - eks_releases
    - eks_security_group_rules
    - eks_storage_class
    - eks_vpc
    - eks_webhook_unblock

---
# Made by `make generate`. Any other variable is undefined, which changes nothing.
eks_eksctl_as_managed: false
eks_state: present
eks_force_upgrade: false
eks_delete_log_group: false
eks_adopt: false
eks_wait_timeout: 3600
eks_gate_timeout: 600
eks_orphans: warn
eks_create_encryption_key: false
eks_delete_encryption_key: false
eks_purge_security_group_rules: false
eks_access_entries: []
eks_purge_access_entries: false
eks_addons: []
eks_purge_addons: false
eks_purge_pod_identities: false
eks_purge_nodegroups: false
eks_webhook_unblock: false
eks_kubeconfig_auth: auto
eks_require_verified: false
eks_purge_releases: false
eks_kubeconfig: ~/.kube/eks-{{ eks_cluster_name | default('') }}

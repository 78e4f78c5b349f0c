---
# Every other variable is undefined by default, which leaves that part of an existing cluster as it is.
eks_state: present
eks_kubeconfig: "~/.kube/eks-{{ eks_cluster_name }}"
eks_kubeconfig_auth: auto
eks_addons: []
eks_access_entries: []
eks_purge_nodegroups: false
eks_webhook_unblock: false
eks_wait_timeout: 3600
eks_gate_timeout: 600

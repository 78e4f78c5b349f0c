---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. The role ``nodeready.aws.eks`` and the playbook
        ``nodeready.aws.cluster`` give an EKS cluster on which the next ``helm install``
        works. The modules manage clusters, managed node groups, add-ons, access entries,
        IAM roles, storage and kubeconfigs, name the root cause when a cluster is
        not ready, and break webhook deadlocks. It is tested on a local sandbox and
        has not run on real AWS.
    fragments:
      - 0.1.0.yml
    modules:
      - description: Give an IAM principal access to an EKS cluster
        name: eks_access_entry
        namespace: ''
      - description: Install, update or remove an EKS add\-on
        name: eks_addon
        namespace: ''
      - description: Converge several EKS add\-ons at the same time
        name: eks_addons
        namespace: ''
      - description: Create, update, upgrade or delete an EKS control plane
        name: eks_cluster
        namespace: ''
      - description: Describe EKS clusters
        name: eks_cluster_info
        namespace: ''
      - description: Check that the next helm install will work, or name the root
          cause
        name: eks_cluster_ready
        namespace: ''
      - description: Make the least\-privileged IAM role for a part of an EKS cluster
        name: eks_iam_role
        namespace: ''
      - description: Write or return a kubeconfig that needs no aws binary
        name: eks_kubeconfig
        namespace: ''
      - description: Manage an EKS managed node group, and wait until its nodes are
          Ready
        name: eks_nodegroup
        namespace: ''
      - description: Describe EKS managed node groups, with their health
        name: eks_nodegroup_info
        namespace: ''
      - description: Manage several EKS managed node groups at the same time
        name: eks_nodegroups
        namespace: ''
      - description: Check the variables of the role nodeready.aws.eks and plan its
          steps
        name: eks_plan
        namespace: ''
      - description: Give an EKS cluster an encrypted gp3 default StorageClass
        name: eks_storage_class
        namespace: ''
      - description: Get a cluster out of an admission webhook deadlock
        name: eks_webhook_unblock
        namespace: ''
    objects:
      role:
        - description: An EKS cluster on which the next helm install works
          name: eks
          namespace: null
    release_date: '2026-12-25'

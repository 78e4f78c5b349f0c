---
# The action plugin lays the options of __eks_step over those written here.
- name: Rehearse the upgrade
  tags: [eks_cluster]
  nodeready.aws.eks_doctor:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.rehearsal }}"
  when: __eks_plan.steps.rehearsal is defined

- name: Converge the network
  tags: [eks_network]
  nodeready.aws.eks_vpc:
    name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.vpc }}"
  when: __eks_plan.steps.vpc is defined
  register: __eks_vpc

- name: Make the IAM roles
  tags: [eks_iam]
  nodeready.aws.eks_iam_role:
    cluster_name: "{{ __eks_plan.name }}"
    purpose: "{{ __eks_step.label }}"
  loop: "{{ __eks_plan.steps.iam_roles | default([]) }}"
  loop_control:
    loop_var: __eks_step
    label: "{{ __eks_step.label }}"

- name: Make the key for secrets
  tags: [eks_cluster]
  nodeready.aws.eks_kms_key:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.key }}"
  when: __eks_plan.steps.key is defined
  register: __eks_key

- name: Converge the control plane
  tags: [eks_cluster]
  nodeready.aws.eks_cluster:
    name: "{{ __eks_plan.name }}"
    subnets: "{{ __eks_vpc.private_subnets | default(omit) }}"
    encryption_key_arn: "{{ __eks_key.arn | default(omit) }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.cluster }}"
  when: __eks_plan.steps.cluster is defined
  register: eks_cluster_result

- name: Converge the rules of the cluster's security group
  tags: [eks_cluster]
  nodeready.aws.eks_security_group_rules:
    cluster_name: "{{ __eks_plan.name }}"
    rules: []
  vars:
    __eks_step: "{{ __eks_plan.steps.rules }}"
  when: __eks_plan.steps.rules is defined

- name: Finish the network
  tags: [eks_network]
  nodeready.aws.eks_vpc:
    name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.finish_vpc }}"
  when: __eks_plan.steps.finish_vpc is defined

- name: Converge the access entries
  tags: [eks_access]
  nodeready.aws.eks_access_entry:
    cluster_name: "{{ __eks_plan.name }}"
    principal_arn: "{{ __eks_step.label }}"
  loop: "{{ __eks_plan.steps.access_entries | default([]) }}"
  loop_control:
    loop_var: __eks_step
    label: "{{ __eks_step.label }}"

- name: Stop using aws-auth, now that the entries exist
  tags: [eks_access]
  nodeready.aws.eks_cluster:
    name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.leave_aws_auth }}"
  when: __eks_plan.steps.leave_aws_auth is defined

- name: Check the cluster before its add-ons are upgraded
  tags: [eks_addons]
  nodeready.aws.eks_cluster_ready:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.gate_before_addons }}"
  when: __eks_plan.steps.gate_before_addons is defined

- name: Converge the add-ons that go before nodes
  tags: [eks_addons]
  nodeready.aws.eks_addons:
    cluster_name: "{{ __eks_plan.name }}"
    addons: []
  vars:
    __eks_step: "{{ __eks_plan.steps.early_addons }}"
  when: __eks_plan.steps.early_addons is defined

- name: Make the OIDC provider
  tags: [eks_identities]
  nodeready.aws.eks_oidc_provider:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.oidc_provider }}"
  when: __eks_plan.steps.oidc_provider is defined

- name: Converge the identities of workloads
  tags: [eks_identities]
  nodeready.aws.eks_pod_identities:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.pod_identities }}"
  when: __eks_plan.steps.pod_identities is defined
  register: eks_pod_identities_result

- name: Converge the Fargate profiles
  tags: [eks_fargate]
  nodeready.aws.eks_fargate_profile:
    cluster_name: "{{ __eks_plan.name }}"
    name: "{{ __eks_step.label }}"
  loop: "{{ __eks_plan.steps.fargate_profiles | default([]) }}"
  loop_control:
    loop_var: __eks_step
    label: "{{ __eks_step.label }}"

- name: Check the cluster before its nodes are upgraded
  tags: [eks_nodegroups]
  nodeready.aws.eks_cluster_ready:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.gate_before_nodes }}"
  when: __eks_plan.steps.gate_before_nodes is defined

- name: Prepare the device plugins for nodes that replace others
  tags: [eks_nodegroups]
  nodeready.aws.eks_releases:
    cluster_name: "{{ __eks_plan.name }}"
    releases: []
  vars:
    __eks_step: "{{ __eks_plan.steps.early_device_plugins }}"
  when: __eks_plan.steps.early_device_plugins is defined

# EKS keeps a group CREATING until its nodes are healthy, so a deadlock has to be broken before the wait.
- name: Start the node groups
  tags: [eks_nodegroups]
  nodeready.aws.eks_nodegroups:
    cluster_name: "{{ __eks_plan.name }}"
    nodegroups: []
  vars:
    __eks_step: "{{ __eks_plan.steps.start_nodegroups }}"
  when: __eks_plan.steps.start_nodegroups is defined

- name: Break a webhook deadlock
  tags: [eks_nodegroups]
  nodeready.aws.eks_webhook_unblock:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.unblock }}"
  when: __eks_plan.steps.unblock is defined
  register: __eks_unblock

- name: Converge the node groups
  tags: [eks_nodegroups]
  nodeready.aws.eks_nodegroups:
    cluster_name: "{{ __eks_plan.name }}"
    nodegroups: []
  vars:
    __eks_step: "{{ __eks_plan.steps.nodegroups }}"
  when: __eks_plan.steps.nodegroups is defined

- name: Converge the add-ons that need nodes
  tags: [eks_addons]
  nodeready.aws.eks_addons:
    cluster_name: "{{ __eks_plan.name }}"
    addons: []
  vars:
    __eks_step: "{{ __eks_plan.steps.late_addons }}"
  when: __eks_plan.steps.late_addons is defined

- name: Install the device plugins
  tags: [eks_nodegroups]
  nodeready.aws.eks_releases:
    cluster_name: "{{ __eks_plan.name }}"
    releases: []
  vars:
    __eks_step: "{{ __eks_plan.steps.device_plugins }}"
  when: __eks_plan.steps.device_plugins is defined

- name: Provide a default StorageClass
  tags: [eks_storage]
  nodeready.aws.eks_storage_class:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.storage }}"
  when: __eks_plan.steps.storage is defined

# This late, so that an embedded token is still fresh for helm.
- name: Write the kubeconfig
  tags: [eks_kubeconfig]
  nodeready.aws.eks_kubeconfig:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.kubeconfig }}"
  when: __eks_plan.steps.kubeconfig is defined
  register: __eks_kubeconfig

- name: Publish the path of the kubeconfig
  tags: [eks_kubeconfig]
  ansible.builtin.set_fact:
    eks_kubeconfig_path: "{{ __eks_kubeconfig.path | default('') }}"

- name: Check that helm install will work
  tags: [eks_gate]
  nodeready.aws.eks_cluster_ready:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.gate }}"
  when: __eks_plan.steps.gate is defined and not (__eks_plan.check_mode and __eks_unblock | default({}) is changed)
  register: eks_ready

- name: Converge the releases
  tags: [eks_releases]
  nodeready.aws.eks_releases:
    cluster_name: "{{ __eks_plan.name }}"
    releases: []
  vars:
    __eks_step: "{{ __eks_plan.steps.releases }}"
  when: __eks_plan.steps.releases is defined and not (__eks_plan.check_mode and __eks_unblock | default({}) is changed)
  register: eks_releases_result

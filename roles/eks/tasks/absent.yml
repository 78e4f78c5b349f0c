---
# The action plugin lays the options of __eks_step over those written here.
- name: Delete the node groups
  nodeready.aws.eks_nodegroups:
    cluster_name: "{{ __eks_plan.name }}"
    nodegroups: []
  vars:
    __eks_step: "{{ __eks_plan.steps.nodegroups }}"
  when: __eks_plan.steps.nodegroups is defined

- name: Mark the volumes that are to be deleted
  nodeready.aws.eks_orphans:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.mark_volumes }}"
  when: __eks_plan.steps.mark_volumes is defined

- name: Start to delete the control plane
  nodeready.aws.eks_cluster:
    name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.start_cluster }}"
  when: __eks_plan.steps.start_cluster is defined

# Not before, so that a cluster which EKS refuses to delete keeps its way out.
- name: Start to delete the NAT gateways
  nodeready.aws.eks_vpc:
    name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.start_vpc }}"
  when: __eks_plan.steps.start_vpc is defined

- name: Delete the control plane
  nodeready.aws.eks_cluster:
    name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.cluster }}"
  when: __eks_plan.steps.cluster is defined

- name: Remove the cluster from the kubeconfig
  nodeready.aws.eks_kubeconfig:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.kubeconfig }}"
  when: __eks_plan.steps.kubeconfig is defined

- name: Delete the identities of workloads
  nodeready.aws.eks_pod_identities:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.pod_identities }}"
  when: __eks_plan.steps.pod_identities is defined

- name: Delete the OIDC provider
  nodeready.aws.eks_oidc_provider:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.oidc_provider }}"
  when: __eks_plan.steps.oidc_provider is defined

- name: Delete the IAM roles that this role made
  nodeready.aws.eks_iam_role:
    cluster_name: "{{ __eks_plan.name }}"
    purpose: "{{ __eks_step.label }}"
  loop: "{{ __eks_plan.steps.iam_roles | default([]) }}"
  loop_control:
    loop_var: __eks_step
    label: "{{ __eks_step.label }}"

- name: Delete what the cluster has left
  nodeready.aws.eks_orphans:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.orphans }}"
  when: __eks_plan.steps.orphans is defined
  register: __eks_orphans

# Check mode leaves in it what the steps before would delete. The plan has allowed for that.
- name: Delete the network that this role made
  nodeready.aws.eks_vpc:
    name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.vpc }}"
  when: __eks_plan.steps.vpc is defined and not (__eks_plan.check_mode and __eks_orphans is changed)

- name: Delete the key that this role made
  nodeready.aws.eks_kms_key:
    cluster_name: "{{ __eks_plan.name }}"
  vars:
    __eks_step: "{{ __eks_plan.steps.key }}"
  when: __eks_plan.steps.key is defined

- name: Say what stays and is billed
  ansible.builtin.debug:
    msg: "{{ __eks_plan.billed }}"
  when: __eks_plan.billed | length > 0

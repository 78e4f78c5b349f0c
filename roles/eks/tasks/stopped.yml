---
# The action plugin lays the options of __eks_step over those written here.
- name: Stop the node groups
  nodeready.aws.eks_nodegroups:
    cluster_name: "{{ __eks_plan.name }}"
    nodegroups: []
  vars:
    __eks_step: "{{ __eks_plan.steps.nodegroups }}"
  when: __eks_plan.steps.nodegroups is defined

- name: Say what still runs and is billed
  ansible.builtin.debug:
    msg: "{{ __eks_plan.billed }}"

---
- name: Plan a label
  nodeready.aws.eks_nodegroup: &label
    cluster_name: "{{ eks_cluster_name }}"
    name: general
    labels: {team: platform}
  check_mode: true
  register: eks_planned

- name: Set the label
  nodeready.aws.eks_nodegroup: *label
  register: eks_applied

- name: Set it again
  nodeready.aws.eks_nodegroup: *label
  register: eks_repeated

- name: Describe the groups
  nodeready.aws.eks_nodegroup_info:
    cluster_name: "{{ eks_cluster_name }}"
  register: eks_described

- name: Check that the label was set once, and the group is healthy
  ansible.builtin.assert:
    that:
      - eks_planned is changed
      - eks_applied is changed
      - eks_repeated is not changed
      - eks_repeated.labels.team == 'platform'
      - eks_described.nodegroups | map(attribute='healthy') | list == [true]
      - eks_described.nodegroups[0].nodes_checked

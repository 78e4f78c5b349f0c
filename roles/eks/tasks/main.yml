---
- name: Check all that can be known, and plan
  # Goes with any tag of a step. A fixed `always` would also run it for the tags of other roles.
  # `make generate` writes the list.
  tags: &with_any_step
    - >-
      {{ 'always' if ansible_run_tags | intersect(['eks_network', 'eks_iam', 'eks_cluster', 'eks_access', 'eks_addons', 'eks_identities',
      'eks_fargate', 'eks_nodegroups', 'eks_storage', 'eks_kubeconfig', 'eks_gate', 'eks_releases'])
      else 'untagged' }}
  nodeready.aws.eks_plan:
  register: __eks_plan

- name: Make the cluster {{ eks_state }}
  tags: *with_any_step
  ansible.builtin.include_tasks: "{{ __eks_plan.state }}.yml"

- name: Say what the variables do not list
  tags: *with_any_step
  ansible.builtin.debug:
    msg: "{{ __eks_plan.unlisted }}"
  when: __eks_plan.check_mode and __eks_plan.unlisted | length > 0

- name: "{{ 'Say what a real run would change' if __eks_plan.check_mode else 'Sum up' }}"
  tags: *with_any_step
  ansible.builtin.debug:
    msg: "{{ __eks_plan | nodeready.aws.role_summary(__eks_results) }}"
  vars:
    __eks_results:
      cluster: "{{ eks_cluster_result | default({}) }}"
      kubeconfig: "{{ __eks_kubeconfig | default({}) }}"
      gate: "{{ eks_ready | default({}) }}"
      releases: "{{ eks_releases_result | default({}) }}"
  when: __eks_plan.state == 'present' or __eks_plan.check_mode

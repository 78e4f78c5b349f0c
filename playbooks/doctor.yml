---
# ansible-playbook nodeready.aws.doctor -e eks_cluster_name=ci -e eks_region=us-east-2
# ansible-playbook nodeready.aws.doctor -i fleet.eks.yml
- name: Examine EKS clusters
  # A limit that leaves out localhost would end the run green, with nothing examined.
  hosts: >-
    {{ 'eks_clusters' if 'eks_clusters' in groups and eks_cluster_name is undefined
    else 'localhost' if ansible_limit | default('all') in ('all', 'localhost')
    else undef(hint='--limit needs an inventory that was read and has clusters, and no eks_cluster_name.') }}
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Refuse what would leave something unexamined
      ansible.builtin.fail:
        msg: "{{ __eks_faults | join(' ') }}"
      when: __eks_faults | length > 0
      run_once: true  # noqa: run-once[task]
      vars:
        __eks_sources: "{{ ansible_inventory_sources | select('search', 'eks[.]ya?ml$') | list }}"
        __eks_faults: >-
          {{ __eks_sources | difference(eks_inventory_sources | default([]))
          | map('regex_replace', '$', ' could not be read. The warning above says why.') | list
          + (['The inventory matches no cluster. Check its regions and tags.']
          if __eks_sources and eks_inventory_sources is defined and eks_cluster_name is undefined
          and eks_kubeconfig is undefined else []) }}

    - name: Examine the cluster
      nodeready.aws.eks_doctor:
        cluster_name: "{{ eks_cluster_name | default(omit) }}"
        kubeconfig: "{{ eks_kubeconfig | default(omit) }}"
        context: "{{ eks_kubeconfig_context | default(omit) }}"
        upgrade_to: "{{ eks_upgrade_to | default(omit) }}"
        reports: "{{ eks_reports | default(omit) }}"
        ignore: "{{ eks_ignore | default(omit) }}"
      register: eks_doctor_result
      vars:
        # With this, the action plugin reads the region, profile and account, places the files, and refuses a misspelt variable.
        __eks_playbook: true

    - name: Sum up
      ansible.builtin.debug:
        msg: "{{ eks_doctor_result.msg.splitlines() }}"

---
# ansible-playbook nodeready.aws.export -e eks_cluster_name=prod -e eks_region=us-east-2 -e eks_export_to=prod.yml
- name: Write a live EKS cluster as variables of the role
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Export the cluster
      nodeready.aws.eks_export:
        cluster_name: "{{ eks_cluster_name | default(omit) }}"
      register: eks_export_result
      vars:
        # With this, the action plugin reads the other variables, and refuses a misspelt one.
        __eks_playbook: true

    - name: Sum up
      ansible.builtin.debug:
        msg: "{{ [eks_export_result.msg] + eks_export_result.left_out | map('regex_replace', '^', 'Not stated: ') | list }}"

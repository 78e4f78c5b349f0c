---
# ansible-playbook nodeready.aws.cluster -e eks_cluster_name=ci -e eks_region=us-east-2
- name: Converge an EKS cluster on which helm install works
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    __eks_playbook: true
  pre_tasks:
    # Ansible reads a relative path from the playbook's folder, which here is inside the collection.
    - name: Refuse a relative kubeconfig path
      ansible.builtin.fail:
        msg: "eks_kubeconfig is {{ eks_kubeconfig }}, but this playbook needs a path that starts with / or ~."
      when: eks_kubeconfig | string is not match('(?i)[/~$]|(|none|true|yes|false|no)$')
  roles:
    - nodeready.aws.eks

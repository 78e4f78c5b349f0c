---
# ansible-playbook nodeready.aws.cluster -e eks_cluster_name=ci -e eks_region=us-east-2 -e eks_subnets=subnet-a,subnet-b
- name: Converge an EKS cluster on which helm install works
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - nodeready.aws.eks

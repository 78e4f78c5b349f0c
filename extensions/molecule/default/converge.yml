---
- name: Converge
  hosts: localhost
  gather_facts: false
  pre_tasks:
    - name: Refuse any account but the sandbox's
      ansible.builtin.assert:
        that: lookup('ansible.builtin.env', 'AWS_ENDPOINT_URL') is match('https?://127[.]0[.]0[.]1:')
        fail_msg: This scenario never deletes its cluster, so it runs only in the sandbox. Use make molecule.
        quiet: true
  roles:
    - nodeready.aws.eks

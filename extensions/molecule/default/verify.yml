---
- name: Verify
  hosts: localhost
  gather_facts: false
  environment:
    KUBECONFIG: "{{ eks_kubeconfig }}"
  tasks:
    - name: Install a chart that needs a node and a volume
      ansible.builtin.command:
        argv: [helm, install, db, "{{ playbook_dir }}/../../../tests/sandbox/charts/stateful", --wait, --timeout=3m]
      changed_when: true

    - name: Check that the release is deployed
      ansible.builtin.command: helm status db --output json
      register: release
      changed_when: false
      failed_when: (release.stdout | from_json).info.status != 'deployed'

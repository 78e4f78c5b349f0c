---
# Run it with `make molecule`, which wraps `molecule test` in `python -m tests.sandbox --`.
prerun: false
dependency:
  name: galaxy
  enabled: false
driver:
  name: default
  options:
    managed: false
platforms:
  - name: localhost
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${ANSIBLE_COLLECTIONS_PATH}
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
    ANSIBLE_PIPELINING: "true"
  inventory:
    host_vars:
      localhost:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        eks_cluster_name: molecule
        eks_subnets: "{{ lookup('ansible.builtin.env', 'NODEREADY_SUBNETS') }}"
        eks_kubeconfig: "{{ molecule_ephemeral_directory }}/kubeconfig"
scenario:
  # There is nothing to destroy: the account ends with the sandbox.
  test_sequence:
    - converge
    - idempotence
    - verify

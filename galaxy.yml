---
namespace: nodeready
name: aws
version: 0.3.0
readme: README.md
authors:
  - The nodeready.aws maintainers
description: Amazon EKS clusters and managed node groups on which the next helm install works, or a named root cause.
license:
  - GPL-3.0-or-later
tags:
  - cloud
  - aws
  - eks
  - kubernetes
  - helm
# Galaxy requires this key. The project has no public home yet.
repository: https://example.com/nodeready/aws
# The build ignores .gitignore, and a pattern with a trailing slash matches nothing.
build_ignore:
  - ".*"
  - "*/.*"
  - "*.env"
  - "*.key"
  - "*.log"
  - "*.orig"
  - "*.pem"
  - "*.tar.gz"
  - "*~"
  - "*__pycache__"
  - "*.kubeconfig"
  - "kubeconfig*"
  - "*venv*"
  - env
  - ansible_collections
  - build
  - collections
  - Makefile
  - pyproject.toml
  - extensions
  - scripts
  - tests

---
galaxy_info:
  author: The nodeready.aws maintainers
  description: An EKS cluster on which the next helm install works, from creation to teardown.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  galaxy_tags: [cloud, aws, eks, kubernetes]
dependencies: []

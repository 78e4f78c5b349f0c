---
channels:
  - conda-forge
  - nodefaults
dependencies:
  - kubernetes-helm=3

---
channels:
  - conda-forge
  - nodefaults
dependencies:
  - helmfile=1.5.2

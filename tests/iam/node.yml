---
# Used where no node is on PATH.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=26.10.0

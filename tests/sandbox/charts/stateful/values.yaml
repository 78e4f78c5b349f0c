---
replicas: 1
size: 1Gi
# Empty asks for the default class.
storageClass: ""

---
apiVersion: v2
name: operator
description: An operator whose fail-closed pod webhook can deadlock a cluster
version: 1.0.0

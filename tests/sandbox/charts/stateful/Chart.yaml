---
apiVersion: v2
name: stateful
description: A StatefulSet with a volume claim
version: 1.0.0

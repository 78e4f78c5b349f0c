---
# Made by `make generate` from the table of kinds.
# Read-only. For eks_doctor, on top of nodeready-gate. permissions.md says what stays unseen with these.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeready-doctor
rules:
  - {apiGroups: [''], resources: [persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [''], resources: [pods/log], verbs: [get]}
  - {apiGroups: [''], resources: [serviceaccounts], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}

---
# Read-only. For the manifests option, on top of nodeready-gate. The dry-runs need helm's own rights as well.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeready-manifests
rules:
  - apiGroups: [""]
    resources: [limitranges, persistentvolumeclaims, resourcequotas]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods, replicationcontrollers, serviceaccounts]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [list]

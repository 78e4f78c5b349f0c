---
# Apply it in the install's namespace. Kubernetes has no permission for dry-runs alone, so this lets its
# holder really create these objects there, and read every Secret there.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodeready-probe
rules:
  - apiGroups: [""]
    resources: [configmaps, pods, secrets, services]
    verbs: [create]
  # Only for release_name. The gate asks for metadata alone, but RBAC cannot say so.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]

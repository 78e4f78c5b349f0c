apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-webhook-service
spec:
  selector:
    app.kubernetes.io/instance: {{ .Release.Name }}
  ports:
    - port: 443
      targetPort: 9443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
        control-plane: k8ssandra-operator
    spec:
      containers:
        - name: operator
          image: registry.sandbox.invalid/operator:1
          ports:
            - containerPort: 9443
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}-mutating-webhook-configuration
webhooks:
  - name: mpod.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ .Values.failurePolicy }}
    clientConfig:
      {{- with .Values.caBundle }}
      caBundle: {{ . }}
      {{- end }}
      service:
        name: {{ .Release.Name }}-webhook-service
        namespace: {{ .Release.Namespace }}
        path: /mutate-v1-pod-secrets-inject
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
    objectSelector:
      {{- if .Values.fixed }}
      matchLabels:
        app.kubernetes.io/created-by: cass-operator
      {{- else }}
      matchExpressions:
        - key: control-plane
          operator: NotIn
          values: [k8ssandra-operator]
      {{- end }}

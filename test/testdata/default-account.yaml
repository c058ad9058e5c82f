# Two workloads that name no account, and a grant to default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rel-read
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rel-read
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rel-read}
subjects:
  - {kind: ServiceAccount, name: default}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rel-web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: web
          image: registry.example/app:1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rel-warm
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: warm
          image: registry.example/app:1

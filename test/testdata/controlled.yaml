# A pre-install Job whose rights come from an aggregated ClusterRole, and that
# reads a token which a controller fills in.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rel-probe
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {part-of: rel-probe}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rel-probe-nodes
  labels: {part-of: rel-probe}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rel-probe
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rel-probe}
subjects:
  - {kind: ServiceAccount, name: rel-probe, namespace: demo}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rel-probe
---
apiVersion: v1
kind: Secret
metadata:
  name: rel-probe-token
  annotations:
    kubernetes.io/service-account.name: rel-probe
type: kubernetes.io/service-account-token
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rel-probe
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec:
      serviceAccountName: rel-probe
      restartPolicy: Never
      containers:
        - name: probe
          image: registry.example/tools:1
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef: {name: rel-probe-token, key: token}

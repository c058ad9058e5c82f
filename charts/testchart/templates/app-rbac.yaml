apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-shop
  {{- if .Values.faults.hookAccount }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-shop
rules:
  - apiGroups: [shop.example]
    resources: [storefronts]
    verbs: [get, list, watch, update]
  {{- if not .Values.faults.missingFinalizers }}
  - apiGroups: [shop.example]
    resources: [storefronts/finalizers]
    verbs: [update]
  {{- end }}
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}-{{ if .Values.faults.missingRole }}store{{ else }}shop{{ end }}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-shop
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-shop
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-shop
    namespace: {{ ternary "staging" .Release.Namespace .Values.faults.wrongSubjectNamespace | quote }}

{{- if .Values.deployer.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-deployer{{ if not .Values.faults.fixedJobName }}-{{ .Release.Revision }}{{ end }}
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: {{ .Release.Name }}-deployer
      restartPolicy: Never
      containers:
        - name: deployer
          image: {{ .Values.image | quote }}
          args: [register-webhook]
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}-shop
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-deployer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-deployer
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-deployer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-deployer
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-deployer
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

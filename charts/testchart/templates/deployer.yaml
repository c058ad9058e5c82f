{{- if .Values.deployer.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-deployer{{ if not .Values.faults.fixedJobName }}-{{ .Release.Revision }}{{ end }}
  {{- if .Values.faults.lateRights }}
  annotations:
    helm.sh/hook: pre-install
  {{- end }}
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: {{ .Release.Name }}-deployer
      restartPolicy: Never
      containers:
        - name: deployer
          image: {{ .Values.image | quote }}
          # Without its rights it gets a 403, and fails. BusyBox cannot check a certificate; a real deployer would.
          command:
            - sh
            - -ec
            - |
              token=$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)
              wget -q -O /dev/null --no-check-certificate --header "Authorization: Bearer $token" \
                https://kubernetes.default.svc/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
              echo the API server has let the deployer in
          {{- if not .Values.faults.lateRights }}
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}-shop
          {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-deployer
  {{- if .Values.faults.lateRights }}
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-deployer
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [get, list, create]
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

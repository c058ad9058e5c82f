{{- if .Values.faults.weightTie }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-worker
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
---
{{ include "testchart.job" (list . "bootstrap" "pre-install" "worker") }}
{{- end }}
{{- if .Values.faults.lateCleanup }}
---
{{ include "testchart.job" (list . "cleanup" "post-delete" "shop") }}
{{- end }}
{{- if .Values.faults.lateService }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-db
spec:
  ports:
    - port: 5432
---
{{ include "testchart.job" (list . "seed" "pre-install" "") }}
          env:
            - name: PGHOST
              value: {{ .Release.Name }}-db
{{- end }}

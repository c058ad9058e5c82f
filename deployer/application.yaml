apiVersion: app.k8s.io/v1beta1
kind: Application
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    # The deployer requires this. Put your listing's IDs in it.
    marketplace.cloud.google.com/deploy-info: '{"partner_id": "example", "product_id": "testchart"}'
  labels:
    app.kubernetes.io/name: {{ .Release.Name | quote }}
spec:
  descriptor:
    type: {{ .Chart.Name | quote }}
    version: {{ .Chart.Version | quote }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name | quote }}
  componentKinds:
    - {group: apps, kind: Deployment}
    - {group: batch, kind: Job}

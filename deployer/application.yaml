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
  # Only objects of these kinds go when the Application is deleted. List all that the chart has in its namespace.
  componentKinds:
    - {group: "", kind: ServiceAccount}
    - {group: "", kind: Secret}
    - {group: "", kind: ConfigMap}
    - {group: "", kind: Service}
    - {group: rbac.authorization.k8s.io, kind: Role}
    - {group: rbac.authorization.k8s.io, kind: RoleBinding}
    - {group: apps, kind: Deployment}
    - {group: batch, kind: Job}

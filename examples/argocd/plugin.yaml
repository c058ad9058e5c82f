apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-hookorder
spec:
  generate:
    command: [bash, -o, pipefail, -c]
    args:
      - >-
        helm template "${ARGOCD_APP_NAME#*_}" . --namespace "$ARGOCD_APP_NAMESPACE" --include-crds |
        hookorder --target order --namespace "$ARGOCD_APP_NAMESPACE"

# A config management plugin, for those who prefer one to mounting hookorder as helm.
# It needs bash, helm and hookorder. See docs/argocd.md.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-hookorder
spec:
  parameters:
    static:
      - {name: release-name, title: "The release's name (default: the Application's)"}
      - {name: values-files, title: Values files in the chart's folder, collectionType: array}
      - {name: values, title: Values as YAML}
  init:
    command: [bash, -euo, pipefail, -c]
    args:
      - |
        export HELM_REPOSITORY_CONFIG=$PWD/.helm/repositories.yaml HELM_REPOSITORY_CACHE=$PWD/.helm
        helm dependency list . | awk 'NR > 1 && $3 ~ /^https?:/ { print $3 }' | sort -u | nl |
          while read -r number url; do helm repo add "repository-$number" "$url"; done
        helm dependency build .
        rm -rf .helm
  generate:
    command: [bash, -euo, pipefail, -c]
    args:
      - |
        release=${PARAM_RELEASE_NAME:-${ARGOCD_APP_NAME#*_}}
        flags=(--namespace "$ARGOCD_APP_NAMESPACE" --include-crds)
        [[ -z ${KUBE_VERSION:-} ]] || flags+=(--kube-version "$KUBE_VERSION")
        [[ -z ${KUBE_API_VERSIONS:-} ]] || flags+=(--api-versions "$KUBE_API_VERSIONS")
        i=0
        while file=PARAM_VALUES_FILES_$((i++)); [[ -n ${!file:-} ]]; do flags+=(--values "${!file}"); done
        printf '%s\n' "${PARAM_VALUES:-}" |
          hookorder --target argocd helm template "$release" . "${flags[@]}" --values -

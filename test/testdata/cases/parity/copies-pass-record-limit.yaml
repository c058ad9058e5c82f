{{- range $i := until (int (.Values.n | default 100)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tenant-{{ $i }}}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
    resourceNames:
    {{- range $j := until 130 }}
      - {{ printf "%d-%d" $i $j | sha256sum }}
    {{- end }}
{{- end }}

- id: hookorder
  name: hookorder check
  description: Name the ordering and RBAC faults of each Helm chart that has changed. It needs helm on PATH.
  language: golang
  entry: hookorder check --charts-of
  files: '\.(ya?ml|tpl|tgz)$'
  require_serial: true

{{- /*
Helm runs a pre-install hook before it creates the chart's accounts, roles, Secrets and ConfigMaps, and a post-delete
hook after it has deleted them. These templates give such a hook its own short-lived copies, named NAME-hook-HASH.
They are made from what the chart renders, so every value applies. Written by `hookorder patch`.
*/ -}}

{{- /* Renders a wrapped file once, so that a generated password is the same in a Secret and in its copy. */ -}}
{{- define "CHART.hookCopies.once" }}
  {{- $key := print "hookCopies " .body }}
  {{- if not (hasKey .root $key) }}{{ $_ := set .root $key (include .body .root) }}{{ end }}
  {{- get .root $key }}
{{- end }}

{{- /* Renders a wrapped file, with copies for its hooks. .from lists the other files that hold originals. */ -}}
{{- define "CHART.hookCopies" }}
  {{- $root := .root }}
  {{- $text := include "CHART.hookCopies.once" . }}
  {{- if $root.hookCopiesReading }}{{ $text }}{{ else }}
    {{- $all := $text }}
    {{- range .from }}
      {{- $chart := $root }}
      {{- if hasPrefix "charts/" . }}{{ $chart = get $root.Subcharts (index (splitList "/" .) 1) }}{{ end }}
      {{- if $chart }}
        {{- $_ := set $chart "hookCopiesReading" true }}
        {{- $all = print $all "\n---\n" (include (print (dir $root.Template.BasePath) "/" .) $chart) }}
        {{- $_ = unset $chart "hookCopiesReading" }}
      {{- end }}
    {{- end }}
    {{- $originals := dict }}
    {{- range regexSplit "(?m)^---" (replace "<no value>" "" $all) -1 }}
      {{- $o := fromYaml . }}
      {{- $hook := hasKey (($o.metadata).annotations | default dict) "helm.sh/hook" }}
      {{- if and ($o.metadata).name (or (not $hook) (hasSuffix "RoleBinding" (toString $o.kind))) }}
        {{- $namespace := ternary "" ($o.metadata.namespace | default $root.Release.Namespace) (regexMatch "^(Cluster|Priority)" (toString $o.kind)) }}
        {{- $_ := set $originals (print $o.kind "/" $namespace "/" $o.metadata.name) $o }}
      {{- end }}
    {{- end }}
    {{- range $i, $document := regexSplit "(?m)^---" $text -1 }}
      {{- if $i }}---{{ end }}
      {{- $o := fromYaml (replace "<no value>" "" $document) }}
      {{- $notes := ($o.metadata).annotations | default dict }}
      {{- $pod := eq (toString $o.kind) "Pod" | ternary $o.spec (($o.spec).template).spec }}
      {{- $ends := or (has $o.kind (list "Job" "Pod")) (contains "hook-succeeded" (get $notes "helm.sh/hook-delete-policy" | toString)) }}
      {{- $c := dict "originals" $originals "copies" dict "notes" $notes "events" (get $notes "helm.sh/hook" | toString) }}
      {{- if and $pod $ends (regexMatch "pre-install|pre-upgrade|post-delete" $c.events) }}
        {{- $_ := set $c "namespace" ($o.metadata.namespace | default $root.Release.Namespace) }}
        {{- $_ = set $c "salt" (print $root.Release.Namespace "/" $root.Release.Name "/" $root.Template.Name "/" $i) }}
        {{- $account := $pod.serviceAccountName | default $pod.serviceAccount | default "default" }}
        {{- include "CHART.hookCopies.redirect" (list $c "pod" $pod) }}
        {{- include "CHART.hookCopies.bind" (list $c $account ($pod.serviceAccountName | default $pod.serviceAccount | default "default")) }}
      {{- end }}
      {{- if $c.copies }}
        {{- range $c.copies }}{{ print "\n" (toYaml .) "\n---" }}{{ end }}
        {{- print "\n" (toYaml $o) "\n" }}
      {{- else }}{{ $document }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Points each reference below a field at a copy. */ -}}
{{- define "CHART.hookCopies.redirect" }}
  {{- $c := index . 0 }}{{ $field := index . 1 }}{{ $value := index . 2 }}
  {{- if kindIs "slice" $value }}
    {{- range $value }}{{ include "CHART.hookCopies.redirect" (list $c $field .) }}{{ end }}
  {{- else if kindIs "map" $value }}
    {{- $kinds := dict "pod.serviceAccountName" "ServiceAccount" "pod.serviceAccount" "ServiceAccount" "pod.priorityClassName" "PriorityClass"
      "secretKeyRef.name" "Secret" "secretRef.name" "Secret" "secret.secretName" "Secret" "secret.name" "Secret" "imagePullSecrets.name" "Secret"
      "nodePublishSecretRef.name" "Secret" "azureFile.secretName" "Secret"
      "configMapKeyRef.name" "ConfigMap" "configMapRef.name" "ConfigMap" "configMap.name" "ConfigMap" "roleRef.name" $value.kind }}
    {{- range $key, $below := $value }}
      {{- $kind := get $kinds (print $field "." $key) }}
      {{- if and $kind $below }}
        {{- $_ := set $value $key (include "CHART.hookCopies.copy" (list $c $kind $below)) }}
      {{- else }}{{ include "CHART.hookCopies.redirect" (list $c $key $below) }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Copies the bindings of an account, for the account that the hook runs as. */ -}}
{{- define "CHART.hookCopies.bind" }}
  {{- $c := index . 0 }}{{ $account := index . 1 }}{{ $runsAs := index . 2 }}
  {{- range $key, $o := $c.originals }}
    {{- $hook := get ($o.metadata.annotations | default dict) "helm.sh/hook" }}
    {{- $inForce := or (not $hook) (and (ne $account $runsAs) (regexMatch (replace "," "|" (nospace $c.events)) $hook)) }}
    {{- range ternary $o.subjects list (and (hasSuffix "RoleBinding" (toString $o.kind)) $inForce) }}
      {{- if and (eq .kind "ServiceAccount") (eq .name $account) (eq (.namespace | default (index (splitList "/" $key) 1)) $c.namespace) }}
        {{- $there := merge (dict "namespace" (index (splitList "/" $key) 1)) (omit $c "namespace" "copies" "originals") }}
        {{- $_ := set (set $there "copies" $c.copies) "originals" $c.originals }}
        {{- $_ = include "CHART.hookCopies.copy" (list $there $o.kind $o.metadata.name) }}
        {{- $_ = set (get $c.copies $key) "subjects" (list (dict "kind" "ServiceAccount" "name" $runsAs "namespace" $c.namespace)) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Makes the copy of an object if the chart has one of that name, and returns the name to use. */ -}}
{{- define "CHART.hookCopies.copy" }}
  {{- $c := index . 0 }}{{ $kind := index . 1 }}{{ $name := index . 2 | toString }}
  {{- $namespace := ternary "" $c.namespace (regexMatch "^(Cluster|Priority)" $kind) }}
  {{- $key := print $kind "/" $namespace "/" $name }}
  {{- $o := get $c.originals $key | default dict }}
  {{- $live := dict }}
  {{- if and $o (has $kind (list "ServiceAccount" "Secret" "ConfigMap")) }}{{ $live = lookup "v1" $kind $namespace $name }}{{ end }}
  {{- /* A hook keeps a live account, unless it runs when that is gone. An account that a cloud knows by name is never copied. */}}
  {{- $stays := and $live (eq $kind "ServiceAccount") (not (contains "post-delete" $c.events)) }}
  {{- $tied := regexMatch "role-arn|gcp-service-account|azure.workload.identity|service-account.name" (toJson ($o.metadata).annotations) }}
  {{- if or (not $o) $stays $tied }}{{ $name }}{{ else }}
    {{- $new := printf "%s-hook-%s" ($name | trunc 49 | trimAll "-.") (print $c.salt $key | sha256sum | trunc 8) }}
    {{- if not (hasKey $c.copies $key) }}
      {{- $lead := ternary 1 2 (regexMatch "Binding$|^ServiceAccount$" $kind) }}
      {{- $notes := dict "helm.sh/hook" $c.events "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded"
        "helm.sh/hook-weight" (sub (get $c.notes "helm.sh/hook-weight" | toString | atoi) $lead | toString) }}
      {{- with get $c.notes "argocd.argoproj.io/hook" }}{{ $_ := set $notes "argocd.argoproj.io/hook" . }}{{ end }}
      {{- with get $c.notes "argocd.argoproj.io/sync-wave" }}{{ $_ := set $notes "argocd.argoproj.io/sync-wave" (sub (toString . | atoi) $lead | toString) }}{{ end }}
      {{- $copy := omit (deepCopy $o) "secrets" "globalDefault" }}
      {{- $_ := set $copy "metadata" (merge (dict "name" $new "annotations" $notes) (pick $o.metadata "namespace" "labels")) }}
      {{- /* Before an upgrade, the database still has the old password. So the copy keeps the live values, and only gains keys. */}}
      {{- range $entry, $value := ternary $live.data dict (contains "pre-upgrade" $c.events) }}
        {{- $_ = set $copy "data" (set ($copy.data | default dict) $entry $value) }}
        {{- $_ = unset ($copy.stringData | default dict) $entry }}
      {{- end }}
      {{- $_ = set $c.copies $key $copy }}
      {{- include "CHART.hookCopies.redirect" (list $c "copy" (pick $copy "roleRef" "imagePullSecrets")) }}
    {{- end }}
    {{- $new }}
  {{- end }}
{{- end }}

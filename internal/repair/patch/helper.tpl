{{- /*
Helm runs a pre-install hook before it creates the chart's accounts, roles, Secrets and ConfigMaps, and a post-delete
hook after it has deleted them. At such an event, these templates give the hook short-lived copies, named
NAME-hook-HASH. At its other events it stays as it is. The copies are made from what the chart renders, so every
value applies. Written by `hookorder patch`.

The names of templates are shared by all charts of a release, so these end in a hash of this file.
*/ -}}

{{- /*
Renders .file, or nothing if the chart no longer has it. An empty definition gives way to a real one.
Before Helm 3.14 it would not, so there the file has to exist.
*/ -}}
{{- define "HELPER.render" }}
  {{- $call := dict "root" .root "path" (print (dir .root.Template.BasePath) "/" .file) "Template" .root.Template }}
  {{- if regexMatch `^v3\.(\d|1[0-3])\b` .root.Capabilities.HelmVersion.Version }}
    {{- include $call.path .root }}
  {{- else }}
    {{- $_ := tpl (printf `{{ define %q }}{{ end }}{{ $_ := set . "text" (include .path .root) }}` $call.path) $call }}
    {{- $call.text }}
  {{- end }}
{{- end }}

{{- /*
The first line of a file that holds originals. It renders the file once, so that a generated password is the same in a
Secret and in its copy. During that, it returns nothing, and so the file goes on to its own text.
*/ -}}
{{- define "HELPER.once" }}
  {{- $key := print "hookCopies " .file }}
  {{- if .root.Template }}
    {{- if not (hasKey .root $key) }}
      {{- $_ := set .root $key "" }}
      {{- $_ = set .root $key (include "HELPER.render" .) }}
    {{- end }}
    {{- get .root $key }}
  {{- end }}
{{- end }}

{{- /*
The first line of a file that holds hooks. .from lists the files that hold originals, and .more those that other values
may put one in. Whoever includes the file, as for a checksum, gets its text as it is.
*/ -}}
{{- define "HELPER.hooks" }}
  {{- $text := include "HELPER.once" . }}
  {{- $template := .root.Template | default dict }}
  {{- if and $text (eq (toString $template.Name) (print (dir (toString $template.BasePath)) "/" .file)) }}
    {{- $chart := dict "root" .root "unread" (prepend .from .file) "more" .more "originals" dict "files" dict "hooks" dict }}
    {{- range $i, $document := regexSplit "(?m)^---" $text -1 }}
      {{- if $i }}---{{ end }}
      {{- include "HELPER.split" (dict "chart" $chart "document" $document "index" $i) | default $document }}
    {{- end }}
  {{- else }}
    {{- $text }}
  {{- end }}
{{- end }}

{{- /* Returns a hook as one run for each event that needs copies and one for the rest, or nothing if none does. */ -}}
{{- define "HELPER.split" }}
  {{- $chart := .chart }}
  {{- $release := $chart.root.Release }}
  {{- $hook := fromYaml (replace "<no value>" "" .document) }}
  {{- $notes := ($hook.metadata).annotations | default dict }}
  {{- $rest := get $notes "helm.sh/hook" | toString | nospace | lower | splitList "," }}
  {{- $phases := get $notes "argocd.argoproj.io/hook" | toString | nospace | splitList "," | compact }}
  {{- $ends := or (has $hook.kind (list "Job" "Pod")) (contains "hook-succeeded" (get $notes "helm.sh/hook-delete-policy" | toString)) }}
  {{- $skipped := eq (get $notes "hookorder/skip" | toString) "true" }}

  {{- /* An install's pre-upgrade hooks run only under Argo CD, to which the two first events are one. */}}
  {{- $asOne := and $release.IsInstall (or (not $phases) (has "PreSync" $phases)) }}
  {{- $candidates := list "pre-install" "post-delete" }}
  {{- if $asOne }}
    {{- $candidates = list (ternary "pre-install" "pre-upgrade" (has "pre-install" $rest)) "post-delete" }}
  {{- else if and (gt (int $release.Revision) 1) $release.IsUpgrade (has "pre-install" $rest) }}
    {{- /* Only a real upgrade can look up what is missing. `helm template` is always at revision 1. */}}
    {{- $candidates = list "pre-upgrade" "post-delete" "pre-install" }}
  {{- else if $release.IsUpgrade }}
    {{- $candidates = list "post-delete" "pre-install" }}
  {{- end }}

  {{- $runs := list }}
  {{- $salt := print $release.Namespace "/" $release.Name "/" $chart.root.Template.Name "/" .index }}
  {{- range $event := ternary $candidates list (and $ends (not $skipped)) }}
    {{- if has $event $rest }}
      {{- $events := list $event }}
      {{- if and $asOne (eq $event "pre-install") (has "pre-upgrade" $rest) }}{{ $events = append $events "pre-upgrade" }}{{ end }}
      {{- $run := dict "chart" $chart "hook" (deepCopy $hook) "event" $event "events" $events "salt" (print $salt $event) "copies" dict }}
      {{- include "HELPER.serve" $run }}
      {{- if $run.copies }}
        {{- $runs = append $runs $run }}
        {{- range $events }}{{ $rest = without $rest . }}{{ end }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- $split := gt (add (len $runs) (len $rest)) 1 }}
  {{- $restPhases := $phases }}
  {{- range $i, $run := $runs }}
    {{- $metadata := $run.hook.metadata }}
    {{- if $split }}
      {{- $_ := set $metadata.annotations "helm.sh/hook" (join "," $run.events) }}
      {{- $phase := ternary "PostDelete" "PreSync" (eq $run.event "post-delete") }}
      {{- if $phases }}{{ $_ = set $metadata.annotations "argocd.argoproj.io/hook" (ternary $phase "Skip" (has $phase $restPhases)) }}{{ end }}
      {{- $restPhases = without $restPhases $phase }}
    {{- end }}
    {{- if or $rest $i }}{{ include "HELPER.rename" $run }}{{ end }}
    {{- if $i }}---{{ end }}
    {{- range $run.copies }}
      {{- $_ := merge .metadata.annotations (pick $metadata.annotations "helm.sh/hook" "argocd.argoproj.io/hook") }}
      {{- print "\n" (toYaml .) "\n---" }}
    {{- end }}
    {{- print "\n" (toYaml $run.hook) "\n" }}
  {{- end }}
  {{- if and $runs $rest }}
    {{- $_ := set $notes "helm.sh/hook" (join "," $rest) }}
    {{- if $phases }}{{ $_ = set $notes "argocd.argoproj.io/hook" (join "," $restPhases | default "Skip") }}{{ end }}
    {{- print "---\n" (toYaml $hook) "\n" }}
  {{- end }}
{{- end }}

{{- /* Gives a run a name of its own, since kustomize and Argo CD take no two of one name. Two dashes keep its place among hooks of one weight. */ -}}
{{- define "HELPER.rename" }}
  {{- $metadata := .hook.metadata }}
  {{- $_ := set $metadata.annotations "hookorder/stands-in-for" ($metadata.name | default $metadata.generateName | toString) }}
  {{- if $metadata.name }}
    {{- $name := print $metadata.name "--" .event }}
    {{- if gt (len $name) 63 }}{{ $name = print ($name | trunc 53 | trimAll "-.") "--" (sha256sum .salt | trunc 8) }}{{ end }}
    {{- $_ = set $metadata "name" $name }}
  {{- end }}
{{- end }}

{{- /* Points the pod of a run at copies of what it would lack. */ -}}
{{- define "HELPER.serve" }}
  {{- $pod := eq (toString .hook.kind) "Pod" | ternary .hook.spec ((.hook.spec).template).spec }}
  {{- if $pod }}
    {{- $_ := set . "namespace" (.hook.metadata.namespace | default .chart.root.Release.Namespace) }}
    {{- include "HELPER.read" .chart }}
    {{- $account := $pod.serviceAccountName | default $pod.serviceAccount | default "default" }}
    {{- include "HELPER.redirect" (list . .namespace "pod" $pod) }}
    {{- include "HELPER.bind" (list . $account ($pod.serviceAccountName | default $pod.serviceAccount | default "default")) }}
  {{- end }}
{{- end }}

{{- /* Reads the chart's unread files into its originals and its hooks, by KIND/NAMESPACE/NAME. */ -}}
{{- define "HELPER.read" }}
  {{- $chart := . }}
  {{- range $file := .unread }}
    {{- $found := dict "originals" dict "hooks" $chart.hooks }}
    {{- include "HELPER.parse" (list $chart.root $file $found) }}
    {{- range $key, $o := $found.originals }}
      {{- $_ := set $chart.originals $key $o }}
      {{- $_ = set $chart.files $key $file }}
    {{- end }}
  {{- end }}
  {{- $_ := set . "unread" list }}
{{- end }}

{{- /* Renders one file, which may be a subchart's, and adds its objects to what is found. */ -}}
{{- define "HELPER.parse" }}
  {{- $root := index . 0 }}{{ $file := index . 1 }}{{ $found := index . 2 }}
  {{- $owner := $root }}
  {{- $template := $root.Template }}
  {{- if hasPrefix "charts/" $file }}
    {{- $steps := splitn "/" 3 $file }}
    {{- $owner = get $root.Subcharts $steps._1 }}
    {{- $file = $steps._2 }}
    {{- $template = dict "BasePath" (print (dir $template.BasePath) "/charts/" $steps._1 "/templates") "Name" $template.Name }}
  {{- end }}
  {{- $text := "" }}
  {{- if $owner }}
    {{- $_ := set $owner "Template" $template }}
    {{- $text = get $owner (print "hookCopies " $file) }}
    {{- if not $text }}{{ $text = include "HELPER.render" (dict "root" $owner "file" $file) }}{{ end }}
  {{- end }}
  {{- range regexSplit "(?m)^---" (replace "<no value>" "" $text) -1 }}
    {{- $o := fromYaml . }}
    {{- if ($o.metadata).name }}
      {{- $namespace := $o.metadata.namespace | default $root.Release.Namespace }}
      {{- $key := include "HELPER.key" (list $o.kind $namespace $o.metadata.name) }}
      {{- if hasKey ($o.metadata.annotations | default dict) "helm.sh/hook" }}
        {{- $_ := set $found.hooks $key (append (get $found.hooks $key | default list) $o) }}
      {{- else }}
        {{- $_ := set $found.originals $key $o }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "HELPER.key" }}
  {{- $kind := index . 0 | toString }}
  {{- print $kind "/" (ternary "" (index . 1) (regexMatch "^(Cluster|Priority)" $kind)) "/" (index . 2 | toString) }}
{{- end }}

{{- /* Points each reference below a field at a copy, if its object would be missing. */ -}}
{{- define "HELPER.redirect" }}
  {{- $run := index . 0 }}{{ $namespace := index . 1 }}{{ $field := index . 2 }}{{ $value := index . 3 }}
  {{- if kindIs "slice" $value }}
    {{- range $value }}{{ include "HELPER.redirect" (list $run $namespace $field .) }}{{ end }}
  {{- else if kindIs "map" $value }}
    {{- $kinds := dict "pod.serviceAccountName" "ServiceAccount" "pod.serviceAccount" "ServiceAccount" "pod.priorityClassName" "PriorityClass"
      "secretKeyRef.name" "Secret" "secretRef.name" "Secret" "secret.secretName" "Secret" "secret.name" "Secret" "imagePullSecrets.name" "Secret"
      "nodePublishSecretRef.name" "Secret" "azureFile.secretName" "Secret" "persistentVolumeClaim.claimName" "PersistentVolumeClaim"
      "configMapKeyRef.name" "ConfigMap" "configMapRef.name" "ConfigMap" "configMap.name" "ConfigMap" "roleRef.name" $value.kind }}
    {{- range $key, $below := $value }}
      {{- $kind := get $kinds (print $field "." $key) }}
      {{- if and $kind $below }}
        {{- $blocks := not (or $value.optional (has $field (list "imagePullSecrets" "roleRef"))) }}
        {{- $need := dict "run" $run "key" (include "HELPER.key" (list $kind $namespace $below)) "entry" $value.key "blocks" $blocks }}
        {{- with include "HELPER.meet" $need }}{{ $_ := set $value $key . }}{{ end }}
      {{- else }}
        {{- include "HELPER.redirect" (list $run $namespace $key $below) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Returns the name of a copy that meets a need, or nothing. It fails an install that could only hang. */ -}}
{{- define "HELPER.meet" }}
  {{- $chart := .run.chart }}
  {{- if not (hasKey $chart.originals .key) }}
    {{- $_ := set (set $chart "unread" $chart.more) "more" list }}
    {{- include "HELPER.read" $chart }}
  {{- end }}
  {{- if include "HELPER.missing" . }}
    {{- $o := get $chart.originals .key }}
    {{- $obstacle := include "HELPER.obstacle" . }}
    {{- if not $obstacle }}
      {{- include "HELPER.copy" (list .run .key $o) }}
    {{- else if and .blocks $chart.root.Release.IsInstall (eq .run.event "pre-install") }}
      {{- $hook := print .run.hook.kind "/" (.run.hook.metadata.name | default .run.hook.metadata.generateName) }}
      {{- fail (printf "%s needs %s/%s before Helm creates it, and NO_COPY: %s. Install the unpatched chart with `hookorder helm`" $hook $o.kind (toString $o.metadata.name) $obstacle) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Returns something if the chart has the object of a need, and the run would not find it. */ -}}
{{- define "HELPER.missing" }}
  {{- $run := .run }}
  {{- $o := get $run.chart.originals .key | default dict }}
  {{- $notes := ($o.metadata).annotations | default dict }}
  {{- $provided := false }}
  {{- range get $run.chart.hooks .key | default list }}
    {{- $provided = or $provided (contains $run.event (get .metadata.annotations "helm.sh/hook" | toString)) }}
  {{- end }}
  {{- if or (not $o) $provided (eq (get $notes "hookorder/skip" | toString) "true") }}
  {{- else if eq $run.event "post-delete" }}
    {{- if not (or (hasKey $notes "helm.sh/resource-policy") $o.metadata.finalizers) }}deleted{{ end }}
  {{- else if and (eq $run.event "pre-install") $run.chart.root.Release.IsUpgrade }}absent at an install
  {{- else }}
    {{- /* Only whether it is there is looked up. No value of the cluster's gets into a copy, and so into Helm's record. */}}
    {{- $live := lookup $o.apiVersion $o.kind (splitn "/" 3 .key)._1 (toString $o.metadata.name) }}
    {{- if not $live }}absent
    {{- else if and .entry .blocks (not (hasKey ($live.data | default dict) (toString .entry))) }}without that key
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Returns why no copy can stand in for the object of a need, or nothing. */ -}}
{{- define "HELPER.obstacle" }}
  {{- $chart := .run.chart }}
  {{- $o := get $chart.originals .key }}
  {{- $notes := keys ($o.metadata.annotations | default dict) ($o.metadata.labels | default dict) | join " " }}
  {{- $again := dict "originals" dict "hooks" dict }}
  {{- include "HELPER.parse" (list $chart.root (get $chart.files .key) $again) }}
  {{- if eq $o.kind "PersistentVolumeClaim" }}a copy would be another, empty volume
  {{- else if $o.aggregationRule }}it gets its rules by aggregation
  {{- else if and (eq $o.kind "ServiceAccount") (regexMatch `CLOUD_IDENTITY` $notes) }}the cloud knows the account by its name
  {{- else if and (has $o.kind (list "Secret" "ConfigMap")) (regexMatch `FILLED_IN` $notes) }}a controller fills it, and would not fill a copy
  {{- else if not (deepEqual (omit $o "metadata") (omit (get $again.originals .key | default dict) "metadata")) }}
    {{- print "it comes out differently at each rendering, and " (get $chart.files .key) " is not patched to render once" }}
  {{- end }}
{{- end }}

{{- /* Copies the bindings of an account that the run would lack, for the account that it runs as. */ -}}
{{- define "HELPER.bind" }}
  {{- $run := index . 0 }}{{ $account := index . 1 }}{{ $runsAs := index . 2 }}
  {{- $renamed := ne $account $runsAs }}
  {{- $bindings := dict }}
  {{- range $key, $twins := ternary $run.chart.hooks dict $renamed }}
    {{- range $twins }}
      {{- $events := get .metadata.annotations "helm.sh/hook" | toString }}
      {{- $stays := not (contains "hook-succeeded" (get .metadata.annotations "helm.sh/hook-delete-policy" | toString)) }}
      {{- $left := and $stays (eq $run.event "post-delete") (regexMatch "-install|pre-delete" $events) }}
      {{- if or $left (contains $run.event $events) }}{{ $_ := set $bindings $key . }}{{ end }}
    {{- end }}
  {{- end }}
  {{- range $key, $o := $run.chart.originals }}{{ $_ := set $bindings $key $o }}{{ end }}

  {{- range $key, $o := $bindings }}
    {{- range ternary $o.subjects list (hasSuffix "RoleBinding" (toString $o.kind)) }}
      {{- $namespace := .namespace | default (splitn "/" 3 $key)._1 }}
      {{- if and (eq (toString .kind) "ServiceAccount") (eq (toString .name) $account) (eq $namespace $run.namespace) }}
        {{- if or $renamed (include "HELPER.missing" (dict "run" $run "key" $key)) }}
          {{- $_ := include "HELPER.copy" (list $run $key $o) }}
          {{- $_ = set (get $run.copies $key) "subjects" (list (dict "kind" "ServiceAccount" "name" $runsAs "namespace" $run.namespace)) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Makes the copy of an object, just ahead of the hook, and returns its name. */ -}}
{{- define "HELPER.copy" }}
  {{- $run := index . 0 }}{{ $key := index . 1 }}{{ $o := index . 2 }}
  {{- $original := toString $o.metadata.name }}
  {{- $name := printf "%s-hook-%s" ($original | trunc 49 | trimAll "-.") (print $run.salt $key | sha256sum | trunc 8) }}
  {{- if not (hasKey $run.copies $key) }}
    {{- $own := $run.hook.metadata.annotations }}
    {{- $lead := ternary 1 2 (regexMatch "Binding$|^ServiceAccount$" $o.kind) }}
    {{- $notes := dict "hookorder/stands-in-for" $original "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded"
      "helm.sh/hook-weight" (sub (get $own "helm.sh/hook-weight" | toString | atoi) $lead | toString) }}
    {{- with get $own "argocd.argoproj.io/sync-wave" }}
      {{- $_ := set $notes "argocd.argoproj.io/sync-wave" (sub (toString . | atoi) $lead | toString) }}
    {{- end }}
    {{- $copy := omit (deepCopy $o) "secrets" "globalDefault" }}
    {{- $_ := set $copy "metadata" (merge (dict "name" $name "annotations" $notes) (pick $o.metadata "namespace" "labels")) }}
    {{- $_ = set $run.copies $key $copy }}
    {{- include "HELPER.redirect" (list $run (splitn "/" 3 $key)._1 "copy" (pick $copy "roleRef" "imagePullSecrets")) }}
  {{- end }}
  {{- $name }}
{{- end }}

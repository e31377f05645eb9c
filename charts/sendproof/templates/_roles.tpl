{{/*
The roles that serve. Each gets a Deployment, a disruption budget and a network policy, and needs a
section in values.yaml and its schema.
  secrets: the sections of the configuration whose Secrets it mounts; `routesForApi` is what the API needs of each route
  listens: it serves the API's port
  drains:  it finishes its attempts before it exits
*/}}
{{- define "sendproof.roles" -}}
{{- if .Values.run.enabled }}
run: {secrets: [database, databases, broker, routes, api], drains: true, listens: {{ .Values.api.enabled }}}
{{- else }}
relay: {secrets: [database, databases, broker]}
worker: {secrets: [database, databases, broker, routes], drains: true}
{{- if .Values.api.enabled }}
api: {secrets: [database, databases, api, routesForApi], listens: true}
{{- end }}
{{- end }}
{{- end }}

{{/* Seconds that a worker may need after SIGTERM: the longest timeout, 10 to store results, and 5 to spare. */}}
{{- define "sendproof.drainSeconds" -}}
{{- $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 }}
{{- $longest := 0 }}
{{- range compact (values (.Values.config.routes | default dict)) }}
  {{- $timeout := .timeout | default (eq (.kind | default "http") "smtp" | ternary "10m" "30s") }}
  {{- $milliseconds := 0 }}
  {{- range regexFindAll "[0-9]+[a-z]+" $timeout -1 }}
    {{- $milliseconds = add $milliseconds (mul (atoi (regexFind "[0-9]+" .)) (get $units (regexFind "[a-z]+" .))) }}
  {{- end }}
  {{- $longest = max $longest $milliseconds }}
{{- end }}
{{- add (div (add $longest 999) 1000) 15 }}
{{- end }}

{{- define "sendproof.gracePeriod" -}}
{{- $needed := include "sendproof.drainSeconds" .root | int }}
{{- $given := .values.terminationGracePeriodSeconds | default $needed | int }}
{{- if lt $given $needed }}
  {{- fail (printf "%s.terminationGracePeriodSeconds must be at least %d, the longest route timeout plus 15 s: a pod that is killed sooner leaves its requests in doubt" .name $needed) }}
{{- end }}
{{- $given }}
{{- end }}

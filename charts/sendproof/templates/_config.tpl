{{/* The configuration as JSON, with the URLs that `existingSecret` stands in for. */}}
{{- define "sendproof.config" -}}
{{- $config := deepCopy .Values.config }}
{{- $keys := dict }}
{{- $_ := set $config "databases" (include "sendproof.namedDatabases" . | fromJson) }}
{{- if not $config.databases }}
  {{- $_ := set $keys "database" "database-url" }}
{{- else if $config.database }}
  {{- fail "config.database cannot stand beside config.databases; give that one a name too" }}
{{- end }}
{{- if not .Values.run.enabled }}
  {{- $_ := set $keys "broker" "amqp-url" }}
{{- end }}
{{- range $name, $key := $keys }}
  {{- $section := get $config $name | default dict }}
  {{- if not $section.url }}
    {{- $secret := required (printf "set config.%s.url or existingSecret" $name) $.Values.existingSecret }}
    {{- $_ := set $section "url" (dict "secretKeyRef" (dict "name" $secret "key" $key)) }}
  {{- end }}
  {{- $_ := set $config $name $section }}
{{- end }}
{{- if .Values.api.enabled }}
  {{- /* Callbacks need no token, but the section must be there. */}}
  {{- $_ := set $config "api" (merge ($config.api | default dict) (dict "tokens" list)) }}
{{- end }}
{{- toJson $config }}
{{- end }}

{{/* Less those that a later values file has removed with null. */}}
{{- define "sendproof.namedDatabases" -}}
{{- $databases := dict }}
{{- range $name, $database := .Values.config.databases }}
  {{- if $database }}
    {{- $_ := set $databases $name $database }}
  {{- end }}
{{- end }}
{{- toJson $databases }}
{{- end }}

{{/* Helm's own toToml writes the whole numbers of a values file as floats. */}}
{{- define "sendproof.toml" -}}
{{- range $name, $section := omit . "api" "databases" "routes" }}
{{- include "sendproof.tomlTable" (list $name $section) }}
{{- end }}
{{- with .api }}
{{- include "sendproof.tomlTable" (list "api" (omit . "oidc")) }}
{{- include "sendproof.tomlTable" (list "api.oidc" .oidc) }}
{{- end }}
{{- range $section := list "databases" "routes" }}
{{- range $name, $table := get $ $section | default dict }}
{{- include "sendproof.tomlTable" (list (printf "%s.%s" $section (include "sendproof.tomlKey" $name)) $table) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "sendproof.tomlTable" -}}
{{- if last . }}

[{{ first . }}]
{{- range $key, $value := last . }}
{{- if and (eq $key "ca_file") (kindIs "map" $value) }}
ca_file = {{ include "sendproof.secretPath" $value.secretKeyRef | toJson }}
{{- else }}
{{ $key }} = {{ include "sendproof.tomlValue" $value }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "sendproof.tomlKey" -}}
{{ regexMatch "^[A-Za-z0-9_-]+$" . | ternary . (toJson .) }}
{{- end }}

{{- define "sendproof.tomlValue" -}}
{{- $parts := list }}
{{- if kindIs "slice" . }}
  {{- range . }}
    {{- $parts = append $parts (include "sendproof.tomlValue" .) }}
  {{- end }}
  {{- printf "[%s]" (join ", " $parts) }}
{{- else if not (kindIs "map" .) }}
  {{- toRawJson . }}
{{- else if .secretKeyRef }}
  {{- printf "{ file = %q }" (include "sendproof.secretPath" .secretKeyRef) }}
{{- else }}
  {{- range $key, $value := . }}
    {{- $parts = append $parts (printf "%s = %s" (include "sendproof.tomlKey" $key) (include "sendproof.tomlValue" $value)) }}
  {{- end }}
  {{- printf "{ %s }" (join ", " $parts) }}
{{- end }}
{{- end }}

{{/* Relative to the configuration file. */}}
{{- define "sendproof.secretPath" -}}
secrets/{{ .name }}/{{ .key }}
{{- end }}

{{/* Prints NAME/KEY and a space for each secretKeyRef, however deep it stands. */}}
{{- define "sendproof.secretRefs" -}}
{{- if and (kindIs "map" .) .secretKeyRef }}
  {{- printf "%s/%s " .secretKeyRef.name .secretKeyRef.key }}
{{- else if or (kindIs "map" .) (kindIs "slice" .) }}
  {{- range . }}
    {{- include "sendproof.secretRefs" . }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
The configuration with the owners' credentials, as JSON. It holds the routes too, so that a setting which the new image
refuses fails the migration.
*/}}
{{- define "sendproof.migrationConfig" -}}
{{- $config := include "sendproof.config" . | fromJson }}
{{- with .Values.migrations.database }}
  {{- if $config.databases }}
    {{- fail "with config.databases, give the owners in migrations.databases" }}
  {{- end }}
  {{- $_ := set $config "database" (merge (deepCopy .) (omit $config.database "url" "password")) }}
{{- end }}
{{- range $name, $owner := .Values.migrations.databases }}
  {{- if not (hasKey $config.databases $name) }}
    {{- fail (printf "migrations.databases.%s names none of config.databases" $name) }}
  {{- end }}
  {{- $_ := set $config.databases $name (merge (deepCopy $owner) (omit (get $config.databases $name) "url" "password")) }}
{{- end }}
{{- toJson $config }}
{{- end }}

{{/*
Prints "true" if the migration can be a hook. A hook runs before any object of the release is written, so it would wait
for ever for a Secret that one of them makes. A tool that only renders finds no Secret, and never sees an upgrade.
*/}}
{{- define "sendproof.migratesInHook" -}}
{{- $canBe := and .root.Values.migrations.hook .root.Release.IsUpgrade }}
{{- range include "sendproof.podSecrets" . | fromJsonArray }}
  {{- if $canBe }}
    {{- $secret := lookup "v1" "Secret" $.root.Release.Namespace (dir .) }}
    {{- $canBe = hasKey ($secret.data | default dict) (base .) }}
  {{- end }}
{{- end }}
{{- $canBe }}
{{- end }}

{{- define "sendproof.migrationSpec" -}}
backoffLimit: {{ .values.backoffLimit }}
template:
  metadata:
    {{- include "sendproof.podMetadata" . | nindent 4 }}
  spec:
    {{- include "sendproof.podSpec" . | nindent 4 }}
    restartPolicy: Never
    containers:
      - {{ include "sendproof.container" . | indent 8 | trim }}
{{- end }}

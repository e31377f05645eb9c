{{- if .Values.migrations.enabled }}
{{- /* A hook runs before the release's ConfigMap is written, so it has its own. It holds the routes too:
       a setting that the new image refuses then stops the upgrade before any pod is replaced. */}}
{{- $config := include "sendproof.config" . | fromJson }}
{{- with .Values.migrations.database }}
  {{- $_ := set $config "database" (merge (deepCopy .) (omit $config.database "url" "password")) }}
{{- end }}
{{- $role := dict "root" . "name" "migrate" "values" .Values.migrations "config" $config "configMap" "migrate" "secrets" (list "database") }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sendproof.metadata" $role | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  sendproof.toml: |
    {{- include "sendproof.toml" $config | trim | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "sendproof.metadata" $role | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: {{ .Values.migrations.backoffLimit }}
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      {{- include "sendproof.podMetadata" $role | nindent 6 }}
    spec:
      {{- include "sendproof.podSpec" $role | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "sendproof.container" $role | indent 10 | trim }}
{{- end }}

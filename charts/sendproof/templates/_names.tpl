{{- define "sendproof.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{/* Leaves room for a suffix in 63 characters. The hash keeps long names that start alike apart. */}}
{{- define "sendproof.fullname" -}}
{{- $name := include "sendproof.name" . }}
{{- $full := .Values.fullnameOverride | default (contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name)) }}
{{- gt (len $full) 52 | ternary (printf "%s-%s" (trunc 45 $full | trimSuffix ".") (sha256sum $full | trunc 6)) $full }}
{{- end }}

{{/* These take `root` and the component's `name`. */}}
{{- define "sendproof.selector" -}}
app.kubernetes.io/name: {{ include "sendproof.name" .root | quote }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .name }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/*
It may also take `labels`, `annotations` and a whole `objectName`. Argo CD applies wave 1 only once wave 0 is healthy, and
that has the migration and whatever makes your Secrets.
*/}}
{{- define "sendproof.metadata" -}}
name: {{ .objectName | default (printf "%s-%s" (include "sendproof.fullname" .root) .name) }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "sendproof.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  helm.sh/chart: {{ printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" }}
  {{- with .labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
annotations:
  {{- $wave := dict "argocd.argoproj.io/sync-wave" (eq .name "migrate" | ternary "0" "1") }}
  {{- merge dict (.annotations | default dict) $wave | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.migrations.enabled }}
{{- $fullname := include "sendproof.fullname" . }}
{{- $config := include "sendproof.migrationConfig" . | fromJson }}
{{- $file := include "sendproof.toml" $config | trim }}
{{- /* It runs before the release's ConfigMap is written, or beside that, so it has its own. */}}
{{- $role := dict "root" . "name" "migrate" "values" .Values.migrations "config" $config "configMap" (printf "%s-migrate" $fullname) "secrets" (list "database" "databases") }}
{{- $isHook := eq (include "sendproof.migratesInHook" $role) "true" }}
{{- $ofConfigMap := dict }}
{{- $ofJob := dict }}
{{- if $isHook }}
  {{- $ofJob = dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
  {{- $ofConfigMap = merge (dict "helm.sh/hook-weight" "-1") $ofJob }}
{{- else }}
  {{- /* A Job cannot be changed, so one that differs gets another name, of at most 63 characters. */}}
  {{- $hash := print (include "sendproof.migrationSpec" $role) $file .Chart.Version | sha256sum | trunc 8 }}
  {{- $_ := set $role "configMap" (printf "%s-migrate-%s" (trunc 46 $fullname | trimSuffix ".") $hash) }}
  {{- $ofJob = dict "argocd.argoproj.io/hook" "Sync" "argocd.argoproj.io/hook-delete-policy" "BeforeHookCreation,HookSucceeded" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "migrate" "objectName" $role.configMap "annotations" $ofConfigMap) | nindent 2 }}
data:
  sendproof.toml: |
    {{- $file | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "migrate" "objectName" $role.configMap "annotations" $ofJob) | nindent 2 }}
spec:
  {{- /* An ordinary Job must stay, or a tool that mends drift would make it again. */}}
  {{- if $isHook }}
  ttlSecondsAfterFinished: 86400
  {{- end }}
  {{- include "sendproof.migrationSpec" $role | nindent 2 }}
{{- end }}

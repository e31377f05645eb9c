{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "metrics" "labels" .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "sendproof.selector" (dict "root" .) | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/instance, app.kubernetes.io/component]
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: sendproof}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "alerts" "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- $alerts := .Files.Get "files/alerts.yaml" | replace "https://runbook.example/sendproof" .Values.prometheusRule.runbookUrl | fromYaml }}
  {{- range $alerts.groups }}
    {{- range .rules }}
      {{- $_ := merge .labels ($.Values.prometheusRule.alertLabels | default dict) }}
    {{- end }}
  {{- end }}
  {{- toYaml $alerts | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "dashboard" "labels" .Values.dashboard.labels "annotations" .Values.dashboard.annotations) | nindent 2 }}
data:
  sendproof.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}

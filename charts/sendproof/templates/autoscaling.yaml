{{- with .Values.worker.autoscaling }}
{{- if .enabled }}
{{- if $.Values.run.enabled }}
  {{- fail "worker.autoscaling has no workers to scale with run.enabled" }}
{{- end }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
  {{- fail "worker.autoscaling.minReplicas must not exceed maxReplicas" }}
{{- end }}
{{- /* Pending intents wait for a time, a rate or a pause, which more workers would not change. */}}
{{- $backlog := printf `sum(max by (database, route, state) (sendproof_intents{namespace=%q, app_kubernetes_io_instance=%q, state=~"queued|attempted"}))` $.Release.Namespace $.Release.Name }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "sendproof.metadata" (dict "root" $ "name" "worker") | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "sendproof.fullname" $ }}-worker
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      name: {{ include "sendproof.fullname" $ }}-worker
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "worker.autoscaling.prometheusUrl is required" .prometheusUrl | quote }}
        query: {{ .query | default $backlog | quote }}
        threshold: {{ int .backlogPerWorker | quote }}
        {{- /* Absent gauges mean that the backlog is unknown, not that it is empty. */}}
        ignoreNullValues: "false"
{{- end }}
{{- end }}

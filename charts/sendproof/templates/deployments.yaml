{{- $config := include "sendproof.config" . | fromJson }}
{{- $configMap := printf "%s-config" (include "sendproof.fullname" .) }}
{{- range $name, $traits := include "sendproof.roles" . | fromYaml }}
{{- $values := get $.Values $name }}
{{- $role := dict "root" $ "name" $name "values" $values "config" $config "configMap" $configMap "secrets" $traits.secrets "listens" $traits.listens }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sendproof.metadata" $role | nindent 2 }}
spec:
  {{- if not ($values.autoscaling).enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "sendproof.selector" $role | nindent 6 }}
  template:
    metadata:
      {{- include "sendproof.podMetadata" $role | nindent 6 }}
    spec:
      {{- include "sendproof.podSpec" $role | nindent 6 }}
      {{- if $traits.drains }}
      terminationGracePeriodSeconds: {{ include "sendproof.gracePeriod" $role }}
      {{- end }}
      topologySpreadConstraints:
        {{- with $values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sendproof.selector" $role | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - {{ include "sendproof.container" $role | indent 10 | trim }}
          ports:
            - {name: metrics, containerPort: {{ $.Values.metrics.port }}}
            {{- if $traits.listens }}
            - {name: http, containerPort: {{ $.Values.api.port }}}
            {{- end }}
          {{- /* /healthz asks no server: a restart would not mend one, and would put attempts in doubt. */}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- range $name, $traits := include "sendproof.roles" . | fromYaml }}
{{- $role := dict "root" $ "name" $name }}
{{- $egress := concat $.Values.networkPolicy.egress (get $.Values $name).egress }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sendproof.metadata" $role | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "sendproof.selector" $role | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: metrics}]
      from: {{- $.Values.networkPolicy.metricsFrom | default (list (dict "podSelector" dict)) | toYaml | nindent 8 }}
    {{- if $traits.listens }}
    - ports: [{port: http}]
      from: {{- $.Values.networkPolicy.apiFrom | default (list (dict "podSelector" dict)) | toYaml | nindent 8 }}
    {{- end }}
  egress:
    {{- with $egress }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
    {{- else }}
    - {}
    {{- end }}
{{- end }}
{{- end }}

{{- $api := .Values.api }}
{{- $role := dict "root" . "name" "api" }}
{{- if $api.enabled }}
{{- if eq (int $api.port) (int .Values.metrics.port) }}
  {{- fail "api.port must differ from metrics.port" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "sendproof.metadata" $role | nindent 2 }}
  {{- with $api.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $api.service.type }}
  selector: {{- include "sendproof.selector" $role | nindent 4 }}
  ports:
    - {name: http, port: {{ $api.service.port }}, targetPort: http}
{{- end }}
{{- if $api.ingress.enabled }}
{{- if not $api.enabled }}
  {{- fail "api.ingress.enabled needs api.enabled" }}
{{- end }}
{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.apiFrom) }}
  {{- fail "networkPolicy.apiFrom must admit your ingress controller" }}
{{- end }}
{{- $host := required "api.ingress.host is required" $api.ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "sendproof.metadata" $role | nindent 2 }}
  {{- with $api.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $api.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $api.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- range $api.ingress.paths }}
          - path: {{ quote . }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "sendproof.fullname" $ }}-api
                port: {name: http}
          {{- end }}
{{- end }}

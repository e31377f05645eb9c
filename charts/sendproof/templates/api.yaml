{{- $api := .Values.api }}
{{- range $name, $way := pick $api "ingress" "httpRoute" }}
  {{- if and $way.enabled (not $api.enabled) }}
    {{- fail (printf "api.%s.enabled needs api.enabled" $name) }}
  {{- end }}
  {{- if and $way.enabled $.Values.networkPolicy.enabled (not $.Values.networkPolicy.apiFrom) }}
    {{- fail "networkPolicy.apiFrom must admit your ingress controller or gateway" }}
  {{- end }}
{{- end }}
{{- if $api.enabled }}
{{- if eq (int $api.port) (int .Values.metrics.port) }}
  {{- fail "api.port must differ from metrics.port" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "api" "annotations" $api.service.annotations) | nindent 2 }}
spec:
  type: {{ $api.service.type }}
  selector: {{- include "sendproof.selector" (dict "root" . "name" (.Values.run.enabled | ternary "run" "api")) | nindent 4 }}
  ports:
    - {name: http, port: {{ $api.service.port }}, targetPort: http}
{{- end }}
{{- if $api.ingress.enabled }}
{{- $host := required "api.ingress.host is required" $api.ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "api" "annotations" $api.ingress.annotations) | nindent 2 }}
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
{{- if $api.httpRoute.enabled }}
{{- if not $api.httpRoute.parentRefs }}
  {{- fail "api.httpRoute.parentRefs must name a Gateway" }}
{{- end }}
{{- /* Defaults are spelt out, or a tool that compares would take the server's for a change. */}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "api" "annotations" $api.httpRoute.annotations) | nindent 2 }}
spec:
  parentRefs:
    {{- range $api.httpRoute.parentRefs }}
    {{- mergeOverwrite (dict "group" "gateway.networking.k8s.io" "kind" "Gateway") . | list | toYaml | nindent 4 }}
    {{- end }}
  {{- with $api.httpRoute.hostnames }}
  hostnames: {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    - matches:
        {{- range $api.httpRoute.paths }}
        - path: {type: PathPrefix, value: {{ quote . }}}
        {{- end }}
      backendRefs:
        - group: ""
          kind: Service
          name: {{ include "sendproof.fullname" . }}-api
          port: {{ $api.service.port }}
          weight: 1
{{- end }}

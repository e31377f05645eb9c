{{- range .Values.extraObjects }}
{{- /* Only a string is a template: an ExternalSecret has braces of its own. */}}
{{- if kindIs "string" . }}
---
{{ tpl . $ }}
{{- else }}
---
{{ merge (deepCopy .) (dict "metadata" (dict "namespace" $.Release.Namespace)) | toYaml }}
{{- end }}
{{- end }}

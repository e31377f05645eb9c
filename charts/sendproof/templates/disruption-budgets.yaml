{{- range $name, $_ := include "sendproof.roles" . | fromYaml }}
{{- $role := dict "root" $ "name" $name }}
{{- $budget := (get $.Values $name).podDisruptionBudget }}
{{- if $budget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sendproof.metadata" $role | nindent 2 }}
spec:
  maxUnavailable: {{ $budget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sendproof.selector" $role | nindent 6 }}
{{- end }}
{{- end }}

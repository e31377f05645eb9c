apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sendproof.metadata" (dict "root" . "name" "config") | nindent 2 }}
data:
  sendproof.toml: |
    {{- include "sendproof.config" . | fromJson | include "sendproof.toml" | trim | nindent 4 }}

{{/*
What all pods share. These take `root`, the role's `name` and `values`, the `config` that it runs with, the
name of the `configMap` that holds it, and the sections whose `secrets` it needs.
*/}}
{{- define "sendproof.podMetadata" -}}
{{- $all := .root.Values -}}
labels:
  {{- merge (include "sendproof.selector" . | fromYaml) (.values.podLabels | default dict) $all.podLabels | toYaml | nindent 2 }}
annotations:
  {{- /* A process reads the rest again by itself. The listeners' addresses are in the pod's environment. */}}
  {{- $needsRestart := dict }}
  {{- if has "broker" .secrets }}
    {{- $_ := set $needsRestart "broker" .config.broker }}
  {{- end }}
  {{- if has "api" .secrets }}
    {{- $_ := set $needsRestart "listens" (not (empty .config.api)) }}
  {{- end }}
  {{- $checksum := dict "checksum/needs-restart" (toJson $needsRestart | sha256sum) }}
  {{- merge $checksum (.values.podAnnotations | default dict) $all.podAnnotations | toYaml | nindent 2 }}
{{- end }}

{{/* NAME/KEY of each secretKeyRef that the pod mounts, as JSON. Sorted, so that only a new one changes the pod. */}}
{{- define "sendproof.podSecrets" -}}
{{- $sections := list }}
{{- range .secrets }}
  {{- $sections = append $sections (get $.config .) }}
{{- end }}
{{- if has "routesForApi" .secrets }}
  {{- range .config.routes }}
    {{- $sections = append $sections (pick (. | default dict) "callback_secret" "verify_token" "secrets_key") }}
  {{- end }}
{{- end }}
{{- include "sendproof.secretRefs" $sections | splitList " " | compact | uniq | sortAlpha | toJson }}
{{- end }}

{{- define "sendproof.podSpec" -}}
{{- $all := .root.Values -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{- toYaml $all.podSecurityContext | nindent 2 }}
{{- range $key := list "serviceAccountName" "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.values $key | default (get $all $key) }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- /* Kubernetes starts these first and stops them last, so a proxy outlasts a worker's drain and lets a Job end. */}}
{{- with concat ($all.sidecars | default list) (.values.sidecars | default list) }}
{{- if semverCompare "<1.29.0-0" $.root.Capabilities.KubeVersion.Version }}
  {{- fail "sidecars need Kubernetes 1.29 or later" }}
{{- end }}
initContainers:
  {{- range . }}
  {{- $sidecar := merge (dict "restartPolicy" "Always") . }}
  {{- $_ := set $sidecar "securityContext" (.securityContext | default $all.securityContext) }}
  {{- list $sidecar | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
volumes:
  - name: config
    projected:
      sources:
        - configMap:
            name: {{ .configMap }}
        {{- range include "sendproof.podSecrets" . | fromJsonArray }}
        - secret:
            name: {{ dir . | quote }}
            items:
              - key: {{ base . | quote }}
                path: {{ include "sendproof.secretPath" (dict "name" (dir .) "key" (base .)) }}
        {{- end }}
  {{- with $all.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "sendproof.container" -}}
{{- $all := .root.Values }}
{{- $image := $all.image -}}
name: {{ .name }}
{{- if $image.digest }}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .root.Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
args: [{{ .name }}]
{{- /* A name may stand only once, so a later entry takes the earlier one's place. */}}
{{- $own := list
  (dict "name" "SENDPROOF_CONFIG" "value" "/etc/sendproof/sendproof.toml")
  (dict "name" "SENDPROOF_METRICS_LISTEN" "value" (printf "%s:%d" $all.metrics.address (int $all.metrics.port)))
  (dict "name" "RUST_LOG" "value" $all.logLevel) }}
{{- if .listens }}
  {{- $own = append $own (dict "name" "SENDPROOF_API_LISTEN" "value" (printf "%s:%d" $all.metrics.address (int $all.api.port))) }}
{{- end }}
{{- $names := list }}
{{- $variables := dict }}
{{- range concat $own ($all.env | default list) (.values.env | default list) }}
  {{- $names = append $names .name }}
  {{- $_ := set $variables .name . }}
{{- end }}
env:
  {{- range uniq $names }}
  {{- get $variables . | list | toYaml | nindent 2 }}
  {{- end }}
{{- with $all.envFrom }}
envFrom: {{- toYaml . | nindent 2 }}
{{- end }}
resources: {{- toYaml .values.resources | nindent 2 }}
securityContext: {{- toYaml $all.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- /* The whole volume: a file that is mounted by itself is never updated. */}}
volumeMounts:
  - {name: config, mountPath: /etc/sendproof, readOnly: true}
  {{- with $all.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

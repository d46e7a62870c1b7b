{{- define "shoal.name" -}}
{{- $name := contains "shoal" .Release.Name | ternary .Release.Name (printf "%s-shoal" .Release.Name) -}}
{{- $name | trunc 56 | trimSuffix "-" -}}
{{- end }}

{{- define "shoal.selector" -}}
app.kubernetes.io/name: shoal
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "shoal.labels" -}}
{{ include "shoal.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The components that are on, as YAML. Each gets a Deployment and a Service. */}}
{{- define "shoal.components" -}}
worker:
  args: [run]
  replicas: {{ .Values.worker.replicas }}
  strategy: RollingUpdate
  port: {name: metrics, number: 9464}
  alive: /healthz
  ready: /readyz
{{- if .Values.merge.enabled }}
merge:
  args: [merge]
  replicas: 1
  strategy: Recreate
  port: {name: metrics, number: 9464}
  alive: /healthz
  ready: /readyz
{{- end }}
{{- if .Values.view.enabled }}
view:
  args: [view, --host, 0.0.0.0]
  replicas: 1
  strategy: RollingUpdate
  port: {name: http, number: 9465}
  alive: /
  ready: /
{{- end }}
{{- end }}

{{- define "shoal.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $_ := set $config "http" (dict "host" "0.0.0.0" "port" 9464) -}}
{{- $text := toYaml $config -}}
{{- with regexFind "(?m)^ *([a-z.]*\\.)?(password|secret|key\\.pem|user\\.info|token|passphrase):" $text -}}
{{- fail (printf "config: %s would be readable in a ConfigMap; pass it through secretEnv" (trim .)) -}}
{{- end -}}
{{- $text -}}
{{- end }}

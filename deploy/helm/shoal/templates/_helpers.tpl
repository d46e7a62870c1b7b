{{/* A Service's name starts with a letter and has no dots, while a release's need not. */}}
{{- define "shoal.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if regexMatch "^[0-9]" $name -}}
{{- $name = printf "shoal-%s" $name -}}
{{- else if not (contains "shoal" $name) -}}
{{- $name = printf "%s-shoal" $name -}}
{{- end -}}
{{- regexReplaceAll "-+$" (trunc 56 $name) "" -}}
{{- end }}

{{/* A value as text. Helm reads every number as a float, and prints a large one with an exponent. */}}
{{- define "shoal.text" -}}
{{- kindIs "float64" . | ternary (toJson .) (toString .) -}}
{{- end }}

{{/* A mapping whose values Kubernetes wants as text. */}}
{{- define "shoal.texts" -}}
{{- range $key, $value := . }}
{{ quote $key }}: {{ include "shoal.text" $value | quote }}
{{- end }}
{{- end }}

{{- define "shoal.image" -}}
{{- $tag := include "shoal.text" (.Values.image.tag | default .Chart.AppVersion) -}}
{{- if and (kindIs "float64" .Values.image.tag) (contains "." $tag) -}}
{{- fail "image.tag: put it in quotes, since YAML reads 1.10 as 1.1" -}}
{{- end -}}
{{- printf "%s:%s" .Values.image.repository $tag -}}
{{- end }}

{{- define "shoal.serviceAccount" -}}
{{- with .Values.serviceAccount -}}
{{- .name | default (ternary (include "shoal.name" $) "default" .create) -}}
{{- end -}}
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
{{- with regexFind "(?m)^ *([a-z.]*\\.)?(password|secret|key\\.pem|user\\.info|token|passphrase|oauthbearer\\.config):" $text -}}
{{- fail (printf "config: %s would be readable in a ConfigMap; pass it through secretEnv" (trim .)) -}}
{{- end -}}
{{- $text -}}
{{- end }}

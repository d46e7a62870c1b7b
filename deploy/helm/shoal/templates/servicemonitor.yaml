{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "shoal.name" . }}
  labels:
    {{- include "shoal.labels" . | nindent 4 }}
    {{- include "shoal.texts" .Values.serviceMonitor.labels | indent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "shoal.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}

apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "shoal.name" . }}
  labels:
    {{- include "shoal.labels" . | nindent 4 }}
data:
  shoal.yaml: |
    {{- include "shoal.config" . | nindent 4 }}

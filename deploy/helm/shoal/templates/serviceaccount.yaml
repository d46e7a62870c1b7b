{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "shoal.serviceAccount" . | quote }}
  labels:
    {{- include "shoal.labels" . | nindent 4 }}
  annotations:
    {{- include "shoal.texts" .Values.serviceAccount.annotations | indent 4 }}
{{- end }}

{{- range $name, $component := include "shoal.components" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "shoal.name" $ }}-{{ $name }}
  labels:
    {{- include "shoal.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $name }}
spec:
  selector:
    {{- include "shoal.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $name }}
  ports:
    - {name: {{ $component.port.name }}, port: {{ $component.port.number }}}
{{- end }}

{{- range $name, $component := include "shoal.components" . | fromYaml }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "shoal.name" . }}-{{ $name }}
  labels:
    {{- include "shoal.labels" . | nindent 4 }}
    app.kubernetes.io/component: {{ $name }}
spec:
  replicas: {{ $component.replicas }}
  strategy:
    type: {{ $component.strategy }}
  selector:
    matchLabels:
      {{- include "shoal.selector" . | nindent 6 }}
      app.kubernetes.io/component: {{ $name }}
  template:
    metadata:
      labels:
        {{- include "shoal.labels" . | nindent 8 }}
        app.kubernetes.io/component: {{ $name }}
        {{- include "shoal.texts" .Values.podLabels | indent 8 }}
      annotations:
        # Changed settings roll the pods.
        checksum/config: {{ include "shoal.config" . | sha256sum | quote }}
        {{- include "shoal.texts" .Values.podAnnotations | indent 8 }}
    spec:
      serviceAccountName: {{ include "shoal.serviceAccount" . | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ $name }}
          image: {{ include "shoal.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ concat $component.args (list "--config" "/etc/shoal/shoal.yaml") | toJson }}
          env:
            {{- range $variable, $secret := .Values.secretEnv }}
            - name: {{ quote $variable }}
              valueFrom:
                secretKeyRef: {{ toJson $secret }}
            {{- end }}
            {{- range $variable, $value := .Values.env }}
            {{- if regexMatch "(PASSWORD|SECRET|SECRET_ACCESS_KEY|USER_INFO|TOKEN)$" $variable }}
            {{- fail (printf "env: %s would be readable in the pod's spec; pass it through secretEnv" $variable) }}
            {{- end }}
            - name: {{ quote $variable }}
              value: {{ include "shoal.text" $value | quote }}
            {{- end }}
          ports:
            - {name: {{ $component.port.name }}, containerPort: {{ $component.port.number }}}
          startupProbe:
            httpGet: {path: {{ $component.alive }}, port: {{ $component.port.name }}}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: {{ $component.alive }}, port: {{ $component.port.name }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: {{ $component.ready }}, port: {{ $component.port.name }}}
            timeoutSeconds: 5
          resources: {{ (get .Values $name).resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/shoal, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $index, $secret := .Values.secretMounts }}
            - {name: secret-{{ $index }}, mountPath: /etc/shoal-secrets/{{ $secret }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ include "shoal.name" . }}}}
        - {name: tmp, emptyDir: {}}
        {{- range $index, $secret := .Values.secretMounts }}
        - {name: secret-{{ $index }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
{{- end }}
{{- end }}

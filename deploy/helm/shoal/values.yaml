image:
  # Build deploy/Dockerfile, push it, and name it here.
  repository: shoal
  tag: "" # the chart's appVersion by default
  pullPolicy: IfNotPresent
  pullSecrets: []

# shoal's settings, as in docs/configuration.md. The chart sets `http` itself.
# Helm reads y, n, on and off as booleans, so quote a field with such a name.
config:
  kafka:
    bootstrap.servers: kafka:9092
  input:
    topic: features
  output:
    # The workers also publish one view of the whole topic, and assignments carry its ids.
    # Any of them may lead, so add the memory of `merge` below to each.
    merged: false

# Plain environment variables, such as AWS_REGION: eu-west-1.
env: {}

# Environment variables from keys of existing Secrets. Passwords belong here, not in `config`.
#   SHOAL_KAFKA__SASL_PASSWORD: {name: shoal-kafka, key: password}
secretEnv: {}

# Existing Secrets to mount, each at /etc/shoal-secrets/<name>, for certificates and keys.
secretMounts: []

# The pods' identity, for a login such as Amazon MSK's IAM. They never call the Kubernetes API.
serviceAccount:
  create: false
  name: "" # by default the release's if it is created, and else the namespace's default
  annotations: {}

worker:
  # Workers beyond the number of input partitions stand by.
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 1Gi}

# `shoal merge` in a pod of its own, in place of config.output.merged. With both, any one leads.
merge:
  enabled: false
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}

# `shoal view`. It has no login: whatever can reach its Service can read the example records.
view:
  enabled: false
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {memory: 1Gi}

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

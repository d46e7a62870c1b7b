# For compose.yaml, where a service's name resolves to all of its replicas.
global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: shoal
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464}

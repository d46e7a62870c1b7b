# A whole system to look at: docker compose -f deploy/compose.yaml up --build
# The view is on http://localhost:9465, Grafana on :3000 and Prometheus on :9090.
name: shoal

x-shoal: &shoal
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    SHOAL_KAFKA__BOOTSTRAP_SERVERS: kafka:9092
    SHOAL_INPUT__TOPIC: demo-orders
    SHOAL_INPUT__KEEP: basket
    SHOAL_CLUSTERING__HORIZON: 4s # the demo's story lasts 90 seconds
    SHOAL_OUTPUT__MERGED: "true"
    SHOAL_HTTP__HOST: 0.0.0.0
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: on-failure
  depends_on:
    topic: {condition: service_completed_successfully}

services:
  kafka:
    image: &kafka apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      start_period: 60s

  topic:
    image: *kafka
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists
      --topic demo-orders --partitions 4 --config retention.ms=3600000 --config segment.ms=600000
    depends_on:
      kafka: {condition: service_healthy}

  producer:
    <<: *shoal
    command: [demo, --send-to, "kafka:9092"]

  worker:
    <<: *shoal
    command: [run]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 5s
      start_period: 60s

  view:
    <<: *shoal
    command: [view, --host, 0.0.0.0]
    ports: ["127.0.0.1:9465:9465"]
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/shoal/shoal.json
    volumes:
      - ./grafana/shoal.json:/etc/shoal/shoal.json:ro
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
    ports: ["127.0.0.1:3000:3000"]

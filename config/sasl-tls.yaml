# A cluster that needs SASL/SCRAM over TLS, and on which an administrator creates the topics.
#
#   export SHOAL_KAFKA__SASL_PASSWORD=...    # keeps the secret out of this file
#   shoal check -c config/sasl-tls.yaml      # prints the topics and ACLs to ask for
#   shoal run -c config/sasl-tls.yaml
kafka:
  # Every key here goes to librdkafka.
  bootstrap.servers: kafka-1.example.com:9093,kafka-2.example.com:9093
  security.protocol: SASL_SSL
  sasl.mechanism: SCRAM-SHA-256
  sasl.username: shoal
  # Leave this out if a public authority signed the brokers' certificates.
  ssl.ca.location: /etc/shoal-secrets/kafka-ca/ca.crt
input:
  topic: features
topics:
  # Create and change nothing.
  manage: false
http:
  # Prometheus scrapes from another host. The endpoints have no login.
  host: 0.0.0.0

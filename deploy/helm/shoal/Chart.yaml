apiVersion: v2
name: shoal
description: Turns a Kafka topic of feature vectors into a live, durable picture of its clusters.
type: application
version: 0.3.0
appVersion: "0.3.0"

"""A rig for whole workers on Apache Kafka: start them, harm them, and judge what they wrote."""

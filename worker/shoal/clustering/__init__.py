"""Arrays in, clusters out: no Kafka, clock, files or metrics."""

"""Everything that talks to Kafka, and the only importer of its client."""

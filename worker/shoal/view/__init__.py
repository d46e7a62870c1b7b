"""Terminal and web pictures of snapshots. Messages come in through `Board`; nothing reads Kafka."""

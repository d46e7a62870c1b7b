"""Terminal and web views of snapshots. They read a `SnapshotStore`, and never Kafka."""

"""The worker: `loop` reads from `source`, and feeds the partitions that `restore` rebuilt."""

from shoal.kafka.worker.loop import Worker

__all__ = ["Worker"]

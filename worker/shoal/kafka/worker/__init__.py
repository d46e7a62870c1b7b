"""The worker: `loop` feeds the assigned partitions, which `restore` rebuilds from Kafka."""

from shoal.kafka.worker.loop import Worker

__all__ = ["Worker"]

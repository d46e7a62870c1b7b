"""`shoal merge` on Kafka: a worker of its own, whose input is the workers' state topic."""

from shoal.kafka.merge.loop import Merge

__all__ = ["Merge"]

"""The merge on Kafka: a service whose input is the workers' state topic, alone or in a worker."""

from shoal.kafka.merge.in_worker import MergeInWorker
from shoal.kafka.merge.loop import Merge

__all__ = ["Merge", "MergeInWorker"]

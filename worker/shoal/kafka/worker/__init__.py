"""The worker: `loop` reads from `source`, and feeds the `holdings` that `restore` gave it."""

from shoal.kafka.worker.loop import Worker

__all__ = ["Worker"]

"""Imported once by the fork server, so that each worker forked from it starts at once."""

import shoal.cli
import shoal.kafka.worker  # noqa: F401
from shoal.clustering import warm_up

warm_up()

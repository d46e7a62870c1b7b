"""Imported once by the fork server, so that each worker forked from it starts at once."""

import pytest  # noqa: F401  (a child imports its parent's main module)

import shoal.cli.service
import shoal.kafka.check
import shoal.kafka.reset  # noqa: F401
import tests.rig.process  # noqa: F401
from shoal import clustering
from shoal.pipeline import merging

clustering.warm_up()
merging.warm_up()

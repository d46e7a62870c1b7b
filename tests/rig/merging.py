"""A deployment fed with plainly separated clusters, and the merged view of it."""

import json
import signal
from collections import defaultdict

import numpy as np

from shoal.formats.messages import Event, Merged
from tests.broker.topics import partition_count, wait_until
from tests.rig.traps import Trap

A, B, C, D = [0, 0], [10, 0], [0, 10], [10, 10]


class Merging:
    """`places` holds, by partition, the centre that each record was drawn from."""

    def __init__(self, deployment, folder):
        self.deployment, self._folder = deployment, folder
        self.places = defaultdict(list)
        self._random = np.random.default_rng(0)

    def start(self, step=None, number=signal.SIGKILL):
        trap = step and Trap(step, number, self._folder / "armed")
        return self.deployment.launch("merge", trap=trap)

    def feed(self, centers, count=300, partitions=None):
        for partition in partitions or self.deployment.partitions:
            places = self._random.choice(centers, count)
            self.places[partition] += map(tuple, places.tolist())
            rows = self._random.normal(places, 0.3).tolist()
            self.deployment.send([(None, json.dumps(row)) for row in rows], partition)

    def view(self):
        """The first that covers all the input."""
        wanted = self.deployment.ends()

        def covering():
            views = [Merged.from_json(record.value()) for record in self._records("merged")[-1:]]
            return views and views[0].next_offsets == wanted and views[0]

        return wait_until(covering, "the merged view to catch up")

    def announced(self):
        self.deployment.settle(["merged_events"])
        events = [Event.from_json(record.value()) for record in self._records("merged_events")]
        return [(event.type, event.id) for event in events]

    def _records(self, role):
        exists = partition_count(self.deployment.broker, self.deployment.settings.topic(role))
        return self.deployment.records(role) if exists else []


def ids_by_place(view):
    return {tuple(map(round, cluster.center)): cluster.id for cluster in view.clusters}

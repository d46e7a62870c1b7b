"""Some partitions' pipelines and their merged view, without Kafka."""

import numpy as np

from shoal.pipeline import Pipeline
from shoal.pipeline.merging import MergedView
from tests.records import CENTERS, blobs, records_of, settings_with

SETTINGS = settings_with("clustering.horizon=500", "input.keep=note")


class Topic:
    def __init__(self):
        self.pipelines, self.merged, self.now = {}, MergedView(SETTINGS), 0.0

    def feed(self, partition, count=600, centers=CENTERS, names="xy"):
        pipeline = self.pipelines.setdefault(partition, Pipeline(SETTINGS, partition))
        rows = blobs(count, np.array(centers), seed=[partition, pipeline.next_offset])[0].tolist()
        columns = [{"x": x, "y": y, "z": x - y, "w": x + y} for x, y in rows]
        values = [
            {name: row[name] for name in names} | {"note": f"p{partition}"} for row in columns
        ]
        pipeline.process(records_of(values, pipeline.next_offset))
        self.merged.take(partition, pipeline.state(), pipeline.next_offset)

    def reset(self):
        for partition in self.pipelines:
            self.merged.take(partition, b"", 0)
        self.pipelines = {}

    def merge(self, seconds=2):
        self.now += seconds
        return sorted((event.type, event.id) for event in self.merged.merge(self.now))

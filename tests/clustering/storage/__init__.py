"""Models that past releases wrote. Every later release must open them, so never edit a file.

`python -m tests.clustering.storage NAME` adds this release's as `NAME.msgpack.gz`, and its groups
under that name in `groups/`.
"""

import gzip
from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np

from shoal import Clusterer, GroupedClusterer
from tests.clustering.streams import labelled, spaced

FOLDER = Path(__file__).parent
LEARNED = 1500

# The clusters are plainly apart, so that any sound model keeps them.
SETTINGS = {
    "adaptive": {},
    "leader": {"algorithm": "leader", "radius": 0.3},
    "agglomerative": {"algorithm": "agglomerative", "capacity": 4, "cut_percentile": 0},
    "duration": {"horizon": "10m"},
    "century": {"horizon": timedelta(days=36_500)},
    "wide": {"capacity": 24},
    "embeddings": {"capacity": 24},
    "rounded": {},
    "gaps": {},
    "expired": {"horizon": 300},
}


def stream(name):
    """Rows, times and labels. A stored model has learned the first `LEARNED`."""
    dimensions = {"wide": 130, "embeddings": 40}.get(name, 3)
    rows, labels = labelled(spaced(3, dimensions, 0.5), 3 * LEARNED, 0.01)
    if name == "embeddings":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    if name == "rounded":
        rows = (rows * 100).round()
    if name == "gaps":  # The last column is never read.
        rows = np.ma.masked_invalid(np.column_stack([rows, np.full(len(rows), np.nan)]))
        rows[::7, 0] = np.ma.masked
    if name == "expired":  # One cluster stays away for four horizons.
        away = np.flatnonzero(labels[300:LEARNED] == 0) + 300
        others = np.flatnonzero(labels[LEARNED:] != 0)[: len(away)] + LEARNED
        rows[away], labels[away] = rows[others] + 1e-3, labels[others]
    return rows, 1.8e9 + np.arange(len(rows)), labels


def generate():
    """For each stream, the model's bytes and what it reported."""
    cases = {}
    for name, settings in SETTINGS.items():
        rows, times, _ = stream(name)
        model = Clusterer(**{"capacity": 64} | settings)
        model.partial_fit(rows[:LEARNED], times=times[:LEARNED])
        cases[name] = {
            "bytes": model.to_bytes(),
            "snapshot": model.snapshot(),
            "stats": model.stats(),
            "next_id": model.next_id,
            "labels": model.predict(rows[LEARNED - 300 : LEARNED]).tolist(),
        }
    return gzip.compress(msgspec.msgpack.encode(cases), mtime=0)


def generate_groups():
    """The same for two groups that take turns."""
    cases = {}
    for name, settings in SETTINGS.items():
        rows, times, _ = stream(name)
        model = GroupedClusterer(**settings | ({"capacity": 200} if name == "rounded" else {}))
        model.partial_fit(rows[:LEARNED], np.arange(LEARNED) % 2, times=times[:LEARNED])
        cases[name] = {
            "bytes": model.to_bytes(),
            "snapshots": {g: model.snapshot(g) for g in model},
        }
    return gzip.compress(msgspec.msgpack.encode(cases), mtime=0)


def load(data):
    return msgspec.msgpack.decode(gzip.decompress(data))

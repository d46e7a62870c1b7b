"""`Clusterer` beside other stream clusterers."""

import numpy as np

from shoal import Clusterer
from tests.benchmarks.data import gaussians, radius
from tests.benchmarks.processes import ask_peer
from tests.benchmarks.report import comparison, heading
from tests.benchmarks.timing import rate

COUNTS = {2: 1_000_000, 16: 1_000_000, 384: 100_000}
BARE_RULE = {"horizon": None, "cut_percentile": 0, "scale": "none"}


def learning(rows, **settings):
    return rate(lambda: Clusterer(**settings).partial_fit, rows)


def fit_then_predict():
    model = Clusterer()
    return lambda rows: model.partial_fit(rows).predict(rows)


def run(lab):
    heading("Library", "shoal", "vectors/s", "peer", "vectors/s", "ratio", "target")
    for dimensions, count in COUNTS.items():
        rows = gaussians(count, dimensions)
        np.save(file := lab.folder / "rows.npy", rows)
        peers = ask_peer(lab.peers, "library", file)
        leader = learning(rows, algorithm="leader", radius=radius(dimensions), scale="none")
        adaptive = learning(rows)
        labelled, predicted = rate(lambda: Clusterer().learn, rows), rate(fit_then_predict, rows)
        rule = learning(rows, algorithm="agglomerative", capacity=64, **BARE_RULE)
        for case, ours, peer, key, target in (
            ("`leader`", leader, "betula DenStream", "denstream", 2),
            ("`adaptive`", adaptive, "betula CF-tree, insertion only", "inserting", 2),
            ("`adaptive`, `learn`", labelled, "betula, labelling", "labelling", 3),
            ("`adaptive`, fit and `predict`", predicted, "betula, labelling", "labelling", 3),
            ("`agglomerative`", rule, "NumPy, by differences", "differences", 100),
            ("`agglomerative`", rule, "NumPy, by matrix product", "product", 100),
            ("`adaptive`", adaptive, "River DBSTREAM", "dbstream", None),
            ("`adaptive`", adaptive, "MiniBatchKMeans", "kmeans", None),
        ):
            comparison(f"{dimensions}-D {case}", ours, peer, peers[key], target)

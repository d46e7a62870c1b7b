"""Each algorithm on tight blobs, without times, beside more stream clusterers."""

from shoal import Clusterer
from tests.benchmarks.data import gaussians, radius
from tests.benchmarks.library import learning, peer_rates
from tests.benchmarks.report import comparison, heading, row, short
from tests.benchmarks.timing import rate

COUNTS = {2: 1_000_000, 16: 1_000_000, 384: 100_000}
BARE_RULE = {"horizon": None, "cut_percentile": 0, "scale": "none"}


def fit_then_predict():
    model = Clusterer()
    return lambda rows: model.partial_fit(rows).predict(rows)


def standard(lab):
    heading("Algorithms", "shoal", "vectors/s", "peer", "vectors/s", "ratio", "target")
    for dimensions, count in COUNTS.items():
        rows = gaussians(count, dimensions)
        peers = peer_rates(lab, rows)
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


def other_inputs():
    yield "the first 10k vectors, 16-D", gaussians(10_000, 16)
    yield "the first 10k vectors, 384-D", gaussians(10_000, 384)
    yield "100 clusters, 16-D", gaussians(500_000, 16, clusters=100)
    yield "40% noise, 16-D", gaussians(500_000, 16, noise=0.4)
    yield "40% noise, 384-D", gaussians(100_000, 384, noise=0.4)
    yield "one cloud, 384-D", gaussians(100_000, 384, clusters=1)
    yield "64-D", gaussians(500_000, 64)
    yield "1,536-D", gaussians(30_000, 1536)


def run(lab):
    standard(lab)
    columns = "vectors/s", "over the CF-tree's insertion", "with `predict`, over its labelling"
    heading("`adaptive` on other inputs", "input", *columns)
    for case, rows in other_inputs():
        peers, ours = peer_rates(lab, rows, "inserting", "labelling"), learning(rows)
        labelled = rate(fit_then_predict, rows) / peers["labelling"]
        row(case, short(ours), short(ours / peers["inserting"]), short(labelled))

"""`Clusterer` with its default settings, beside the fastest peers."""

import numpy as np

from shoal import Clusterer
from tests.benchmarks.data import gaussians, radius, realistic, redrawn, rows_in
from tests.benchmarks.processes import ask_peer
from tests.benchmarks.report import heading, row, short, verdict
from tests.benchmarks.timing import rate

REALISTIC = 2, 16, 36, 64, 216, 384
BLOBS = 2, 16, 64, 384, 1536
RECORDS_PER_SECOND = 100_000
FIRST_MILLISECOND = 1_700_000_000_000


def learning(rows, **settings):
    return rate(lambda: Clusterer(**settings).partial_fit, rows)


def with_times(method, rows, **settings):
    """Each row has a record's timestamp, in whole milliseconds, as in the worker."""
    times = (FIRST_MILLISECOND + np.arange(len(rows)) * 1000 // RECORDS_PER_SECOND) / 1000

    def start():
        model, seen = Clusterer(**settings), 0

        def take(batch):
            nonlocal seen
            method(model, batch, times=times[seen : seen + len(batch)])
            seen += len(batch)

        return take

    return rate(start, rows)


def count_for(lab, dimensions):
    return lab.size(min(1_000_000, 40_000_000 // dimensions))


def peer_rates(lab, rows, *jobs):
    np.save(file := lab.folder / "rows.npy", rows)
    return ask_peer(lab.peers, "library", file, *jobs)


def main_inputs(lab):
    for dimensions in REALISTIC:
        name = f"generated {'embeddings, ' * (dimensions == REALISTIC[-1])}{dimensions}-D"
        yield name, realistic(count_for(lab, dimensions), dimensions)
    for file in lab.own_rows:
        rows = rows_in(file)
        yield f"{file.stem}, {rows.shape[1]}-D", redrawn(rows, count_for(lab, rows.shape[1]))


def main_case(lab):
    heading(
        "Overlapping, uneven, correlated clusters",
        *("input", "`partial_fit`, vectors/s", "betula CF-tree", "ratio", "target"),
        "ratio without times",
        *("`learn`, vectors/s", "Isolation Forest, scoring", "ratio", "target"),
    )
    for case, rows in main_inputs(lab):
        peers = peer_rates(lab, rows, "inserting", "forest")
        fit, learn = with_times(Clusterer.partial_fit, rows), with_times(Clusterer.learn, rows)
        row(
            case,
            *verdict(fit, peers["inserting"], 2),
            short(learning(rows) / peers["inserting"]),
            *verdict(learn, peers["forest"], 10),
        )


def tight_blobs(lab):
    heading(
        "Ten tight blobs",
        *("input", "`partial_fit`, vectors/s", "betula CF-tree", "ratio", "target"),
        *("`leader`, vectors/s", "betula DenStream", "ratio", "target"),
    )
    for dimensions in BLOBS:
        rows = gaussians(count_for(lab, dimensions), dimensions)
        peers = peer_rates(lab, rows, "inserting", "denstream")
        leader = {"algorithm": "leader", "radius": radius(dimensions), "scale": "none"}
        row(
            f"{dimensions}-D",
            *verdict(with_times(Clusterer.partial_fit, rows), peers["inserting"], 2),
            *verdict(with_times(Clusterer.partial_fit, rows, **leader), peers["denstream"], 2),
        )


def run(lab):
    main_case(lab)
    tight_blobs(lab)

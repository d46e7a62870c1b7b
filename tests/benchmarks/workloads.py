"""What else users call, without Kafka. Each runs on a small input and on ten times as much."""

import time
from functools import partial

import pyarrow as pa
import pyarrow.csv

from shoal import Clusterer
from shoal.formats.records import StoredRecord
from shoal.pipeline import Pipeline
from shoal.pipeline.merging import MergedView
from tests.benchmarks.data import gaussians
from tests.benchmarks.lab import as_json, spoiled
from tests.benchmarks.processes import run_to_end
from tests.benchmarks.report import heading, row, short
from tests.benchmarks.timing import seconds
from tests.records import settings_with

CSV_ROWS = 100_000
CSV_COPIES = 7, 70


def growth(case, count, unit, prepare):
    """`prepare(count)` returns the action to time."""
    small, large = seconds(prepare(count // 10)), seconds(prepare(count))
    row(case, f"{short(count)} {unit}", f"{short(count / large)}/s", f"{large / small:.1f}")


def learn(count, dimensions=16, *, clusters=10, noise=0.0, batch=1000, **settings):
    rows = gaussians(count, dimensions, clusters=clusters, noise=noise)

    def action():
        model = Clusterer(**settings)
        for at in range(0, count, batch):
            model.partial_fit(rows[at : at + batch])

    return action


def predict(count, dimensions):
    rows = gaussians(count, dimensions)
    return partial(Clusterer().partial_fit(rows[:20_000]).predict, rows)


def full_pipeline(partition, dimensions):
    settings = settings_with("input.format=float64", f"input.dimensions={dimensions}")
    pipeline = Pipeline(settings, partition)
    rows = gaussians(4000, dimensions)[partition:]
    pipeline.process([StoredRecord(at, each.tobytes()) for at, each in enumerate(rows)])
    return settings, pipeline


def save(count, dimensions):
    _, pipeline = full_pipeline(0, dimensions)
    return lambda: [len(pipeline.state() + pipeline.snapshot().to_json()) for _ in range(count)]


def restore(count, dimensions):
    settings, pipeline = full_pipeline(0, dimensions)
    state = pipeline.state()
    return lambda: [Pipeline.restore(settings, 0, state).next_offset for _ in range(count)]


def merge(count, dimensions):
    states = [full_pipeline(partition, dimensions)[1].state() for partition in range(count)]
    merged = MergedView(settings_with())

    def action():
        for partition, state in enumerate(states):
            merged.take(partition, state, 0)
        merged.merge(time.time())
        merged.snapshot().to_json()
        merged.state()

    return action


def with_bad_records(count):
    values = spoiled(as_json(gaussians(count, 16)))
    records = [StoredRecord(at, value) for at, value in enumerate(values)]

    def action():
        pipeline = Pipeline(settings_with(), 0)
        for at in range(0, count, 4000):
            pipeline.process(records[at : at + 4000])
            pipeline.drain()

    return action


def replay(lab):
    heading("`shoal replay`, start-up included", "CSV", "rows", "CPU-seconds", "peak memory")
    table = pa.table(list(gaussians(CSV_ROWS, 16).round(6).T), [f"f{at}" for at in range(16)])
    file = lab.folder / "rows.csv"
    for copies in CSV_COPIES:
        pyarrow.csv.write_csv(pa.concat_tables([table] * copies), file)
        used, megabytes = run_to_end("replay", file)
        size = f"{short(file.stat().st_size)}B"
        row(size, short(copies * CSV_ROWS), f"{used:.1f}", f"{megabytes} MiB")
    file.unlink()


def run(lab):
    large_pool = partial(learn, clusters=200, capacity=4096)
    heading("Workloads", "case", "input", "rate", "time over that of a tenth")
    for case, count, prepare in (
        ("40% noise, 16-D", 1_000_000, partial(learn, noise=0.4)),
        ("40% noise, 384-D", 50_000, partial(learn, dimensions=384, noise=0.4)),
        ("one cloud, 384-D", 50_000, partial(learn, dimensions=384, clusters=1)),
        ("1,536-D", 30_000, partial(learn, dimensions=1536)),
        ("capacity 4,096, 16-D", 300_000, large_pool),
        ("the same, horizon 160,000", 3_000_000, partial(large_pool, horizon=160_000)),
        ("one vector a call, 16-D", 30_000, partial(learn, batch=1)),
        ("`predict`, 16-D", 1_000_000, partial(predict, dimensions=16)),
        ("`predict`, 384-D", 100_000, partial(predict, dimensions=384)),
        ("JSON with 1% bad records, 16-D", 300_000, with_bad_records),
    ):
        growth(case, count, "vectors", prepare)
    for case, prepare in (
        ("checkpoint and snapshot", save),
        ("restore", restore),
        ("merge", merge),
    ):
        for dimensions in (16, 384):
            growth(
                f"{case}, {dimensions}-D", 40, "partitions", partial(prepare, dimensions=dimensions)
            )
    replay(lab)

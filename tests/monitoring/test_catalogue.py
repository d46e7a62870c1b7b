from pathlib import Path

from prometheus_client import generate_latest

from shoal.monitoring.catalogue import Metrics, markdown


def test_the_docs_hold_the_catalogue():
    assert (Path(__file__).parents[2] / "docs/metrics.md").read_text().endswith(markdown())


def test_a_partition_that_leaves_takes_its_series_along():
    metrics = Metrics()
    for partition in (1, 2):
        metrics.vectors.labels(partition).inc()
        metrics.dead_letters.labels(partition, "malformed").inc()
    metrics.drop_partition(1)
    text = generate_latest(metrics.registry).decode()
    assert 'partition="1"' not in text
    assert 'shoal_dead_letters_total{partition="2",reason="malformed"} 1.0' in text

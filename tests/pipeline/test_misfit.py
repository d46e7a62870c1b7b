"""Input that fits no shape, or has stopped fitting its own, is noticed."""

import pytest

from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.logs import Throttle
from shoal.monitoring.partition import PartitionMonitor
from shoal.pipeline import Pipeline
from tests.records import blobs, records_of, run, settings_with

ROWS = blobs(300)[0].tolist()
BEFORE = [{"x": x, "y": y} for x, y in ROWS]
RENAMED = [{"east": x, "north": y} for x, y in ROWS]
MIXED = [(BEFORE, RENAMED)[at % 2][at] | {"kind": "ab"[at % 2]} for at in range(250)]


@pytest.mark.parametrize("overrides", [[], ["input.fields=x,y"]])
def test_a_changed_producer_gives_a_log_line_and_a_problem_until_it_is_mended(caplog, overrides):
    pipeline, metrics = Pipeline(settings_with(*overrides), 0), Metrics()
    monitor = PartitionMonitor(metrics, 0, Throttle(60))

    def problem_after(values):
        pipeline.process(records_of(values, pipeline.next_offset))
        monitor.drained(pipeline.drain())
        labels = {"partition": "0", "problem": "wrong_shape"}
        return metrics.registry.get_sample_value("shoal_model_problem", labels)

    assert not problem_after([b"{oops" if at % 3 == 1 else r for at, r in enumerate(BEFORE)])
    assert problem_after(BEFORE + RENAMED[:60])
    assert "no longer fit 2 fields: x, y" in caplog.text
    assert "They now hold 2 fields: east, north" in caplog.text
    assert problem_after(BEFORE[:5])
    assert not problem_after(BEFORE)


def test_a_mixed_topic_is_not_learned_from_the_few_records_after_a_refusal(caplog):
    records = records_of(MIXED)
    result = run(settings_with(), records[:101], records[101:], release=True)
    assert (result.vectors, len(result.dead_letters)) == (0, 200)
    assert "input.where.kind" in caplog.text


@pytest.mark.parametrize("restart", [False, True])
def test_skipped_records_are_neither_learned_nor_dead_letters(restart):
    settings = settings_with("input.where.kind=b", "output.assignments=true")
    records = records_of(MIXED)
    result = run(settings, records[:51], records[51:], restart=restart)
    assert [assignment.offset for assignment in result.assignments] == list(range(1, 250, 2))
    assert (result.snapshot.features, result.dead_letters) == (["east", "north"], [])


def test_a_filter_that_matches_nothing_is_counted_and_logged(caplog):
    pipeline = Pipeline(settings_with("input.where.kind=c"), 0)
    pipeline.process(records_of(MIXED * 4))
    assert (pipeline.drain().skipped, pipeline.snapshot().next_offset) == (1000, 1000)
    assert "no record so far matches input.where" in caplog.text


@pytest.mark.parametrize(("is_old", "features"), [(True, ["x", "y"]), (False, ["y"])])
def test_a_provisional_shape_from_older_rules_outlasts_the_upgrade(is_old, features):
    pipeline = Pipeline(settings_with(), 0)
    pipeline.process(records_of(BEFORE[:30]))
    pipeline.release()
    pipeline._sample.by_current_rules = not is_old
    # Keeping x stands in for a rule that now leaves it out.
    pipeline = Pipeline.restore(settings_with("input.keep=x"), 0, pipeline.state())
    pipeline.process(records_of(BEFORE[30:], 30))
    assert (pipeline.snapshot().features, pipeline.snapshot().vectors) == (features, 300)

from collections import Counter

from shoal.formats.messages import Assignment
from shoal.pipeline import Pipeline
from shoal.pipeline.merging import MergedIdFinder, MergedModel
from tests.records import CENTERS, records_of, settings_with

SETTINGS = settings_with("output.assignments=true")
PLACES = [{"x": x, "y": y} for x, y in CENTERS.tolist()]


def assigned(model, values, partition=7):
    """What a new partition makes of the values: their ids and views, and the counted results."""
    pipeline, results = Pipeline(SETTINGS, partition), Counter()
    pipeline.merged_ids = MergedIdFinder(
        partition,
        lambda: model,
        lambda: pipeline.model.vectors,
        lambda result, count: results.update({result: count}),
    )
    pipeline.process(records_of(values))
    pipeline.release()
    assignments = [Assignment.from_json(value) for _, value in pipeline.drain().assignments]
    return [(each.merged_cluster, each.merged_view) for each in assignments], +results


def ids_in(view):
    by_place = {tuple(map(round, cluster.center)): cluster.id for cluster in view.clusters}
    return [by_place[tuple(center)] for center in CENTERS.tolist()]


def test_a_partition_gets_the_ids_of_clusters_that_it_has_never_seen(topic):
    found, results = assigned(MergedModel(topic.merged.state(), 5), [*PLACES, {"x": 50, "y": 50}])
    assert found == [(id, 5) for id in [*ids_in(topic.merged.snapshot()), None]]
    assert results == {"found": 3, "noise": 1}


def test_fields_are_matched_by_name(topic):
    values = [{"z": at / 3, "y": each["y"], "x": each["x"]} for at, each in enumerate(PLACES)]
    found, _ = assigned(MergedModel(topic.merged.state(), 0), values)
    assert found == [(id, 0) for id in ids_in(topic.merged.snapshot())]


def test_there_is_no_id_without_a_view_or_without_one_of_its_fields(topic):
    assert assigned(None, PLACES) == ([(None, None)] * 3, {"no_view": 3})
    values = [{"x": each["x"], "z": each["y"]} for each in PLACES]
    model = MergedModel(topic.merged.state(), 5)
    assert assigned(model, values) == ([(None, None)] * 3, {"other_shape": 3})


def test_a_model_from_before_the_partitions_reset_gives_no_id(topic):
    model = MergedModel(topic.merged.state(), 5)
    assert assigned(model, PLACES, partition=0) == ([(None, None)] * 3, {"no_view": 3})

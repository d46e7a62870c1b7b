import json
from pathlib import Path

import pytest
from jsonschema import validate

from shoal.errors import StateError
from shoal.formats.messages import Member
from shoal.pipeline import Pipeline
from shoal.pipeline.merging import MergedView
from tests.pipeline.merging.topic import SETTINGS, Topic
from tests.records import CENTERS, blobs, records_of, rounded_centers, settings_with

SCHEMAS = Path(__file__).parents[3] / "schemas"


def test_the_view_names_its_members_and_the_partitions_of_its_examples(topic):
    view = topic.merged.snapshot()
    assert (view.vectors, view.next_offsets, view.features) == (1200, {0: 600, 1: 600}, ["x", "y"])
    assert view.scales == pytest.approx([12, 12], abs=1)
    for cluster in view.clusters:
        local = [each.model.predict([cluster.center])[0] for each in topic.pipelines.values()]
        assert cluster.members == [Member(0, local[0]), Member(1, local[1])]
        assert cluster.examples
        for example in cluster.examples:
            assert example.fields == {"note": f"p{example.partition}"}
            row = blobs(600, seed=[example.partition, 0])[0][example.offset]
            assert row == pytest.approx(cluster.center, abs=2)


def test_real_output_fits_the_schemas(topic):
    views = [MergedView(SETTINGS).snapshot(), topic.merged.snapshot()]
    topic.reset()
    events = topic.merged.merge(0)
    assert all(event.examples for event in events)
    for name, messages in {"merged": [*views, topic.merged.snapshot()], "event": events}.items():
        assert len(messages) == 3
        for message in messages:
            validate(
                json.loads(message.to_json()), json.loads((SCHEMAS / f"{name}.json").read_text())
            )


def test_a_save_and_restore_changes_nothing():
    def story(restart):
        topic, told = Topic(), []
        for centers in [CENTERS] * 2 + [CENTERS[:2]] * 4 + [CENTERS] * 2:
            if restart:
                topic.merged = MergedView.restore(SETTINGS, topic.merged.state())
            topic.feed(0, centers=centers)
            topic.feed(1, centers=centers)
            told += topic.merge()
        return told, topic.merged.snapshot(), topic.merged.state()

    assert story(restart=True) == story(restart=False)
    assert [kind for kind, _ in story(restart=True)[0][3:]] == ["expired", "returned"]


def test_a_late_partition_counts_in_full_and_a_silent_one_fades_until_it_speaks(topic):
    topic.feed(2, centers=CENTERS[:1] + 10)
    assert topic.merge() == [("born", 3)]
    assert topic.merge(seconds=3600) == []  # a quiet topic forgets nothing

    def go_on(seconds):
        topic.feed(0, 2000)
        topic.feed(1, 2000)
        return topic.merge(seconds)

    assert go_on(2) + go_on(60) == []
    assert topic.merged.statuses[2] == "merged"
    assert go_on(100) == [("expired", 3)]
    assert topic.merged.statuses == {0: "merged", 1: "merged", 2: "silent"}
    topic.feed(2, centers=CENTERS[:1] + 10)
    assert topic.merge() == [("returned", 3)]


def test_after_a_reset_the_same_clusters_return(topic):
    topic.reset()
    assert topic.merge() == [("expired", 0), ("expired", 1), ("expired", 2)]
    assert topic.merged.snapshot().clusters == []
    topic.feed(0)
    assert topic.merge() == [("returned", 0), ("returned", 1), ("returned", 2)]


def test_other_features_after_a_reset_get_new_ids(topic):
    topic.reset()
    topic.feed(0, names="xyz")
    assert topic.merge() == [
        *(("born", id) for id in (3, 4, 5)),
        *(("expired", id) for id in (0, 1, 2)),
    ]
    assert topic.merged.snapshot().dimensions == 3


def test_fields_are_matched_by_name_and_a_partition_that_lacks_one_is_left_out(topic):
    lopsided = CENTERS[1:2]
    topic.feed(2, centers=lopsided, names="yx")
    topic.feed(3, centers=lopsided, names="zyx")
    topic.feed(4, names="zw")
    assert topic.merge() == []
    view = topic.merged.snapshot()
    assert rounded_centers(view) == [(0, 0), (0, 10), (10, 0)]
    assert [member.partition for member in view.clusters[0].members] == [0, 1, 2, 3]
    assert view.clusters[0].radius == pytest.approx(0.3 * 2**0.5, rel=0.1)
    assert topic.merged.statuses[4] == "other_shape"
    assert list(view.next_offsets) == [0, 1, 2, 3]


def test_a_corrupt_state_is_refused_and_the_last_good_one_stands(topic):
    state = topic.pipelines[0].state()
    with pytest.raises(StateError):
        topic.merged.take(0, state[:500] + b"oops" + state[504:], 700)
    with pytest.raises(StateError):
        MergedView.restore(SETTINGS, topic.merged.state()[:-1])
    assert topic.merge() == []
    assert topic.merged.snapshot().next_offsets == {0: 600, 1: 600}


def test_only_a_cluster_of_a_new_kind_is_novel():
    topic = Topic()
    topic.feed(0)
    topic.feed(1)
    assert [event.novel for event in topic.merged.merge(0)] == [False] * 3
    for partition in (0, 1):
        topic.feed(partition, 100, [*CENTERS, (10, 10)])
    (event,) = topic.merged.merge(0)
    assert (event.type, event.novel) == ("born", True)


def test_the_view_lists_the_strangest_records_of_all_partitions(topic):
    topic.feed(0, 1, [(30, 0)])
    topic.feed(1, 1, [(0, 90)])
    topic.merge()
    first, second = topic.merged.snapshot().outliers[:2]
    assert [(each.partition, each.offset) for each in (first, second)] == [(1, 600), (0, 600)]
    assert (first.fields, first.reasons[0].field) == ({"note": "p1"}, "y")


def test_clusters_have_labels_and_a_map(topic):
    view = topic.merged.snapshot()
    assert all(cluster.points for cluster in view.clusters)
    assert view.axes == [0, 1]
    assert len({cluster.label for cluster in view.clusters}) == 3


@pytest.mark.parametrize("given", [["input.text=text"], []])
def test_the_members_texts_label_a_cluster_from_its_birth_to_its_expiry(given):
    settings, words = settings_with("input.text=text"), ["refund", "password", "delivery"]
    merged = MergedView(settings_with(*given))
    for partition in (0, 1):
        pipeline, (rows, kinds) = Pipeline(settings, partition), blobs(300, seed=partition)
        values = [
            {"x": x, "y": y, "text": f"about my {words[kind]}"}
            for (x, y), kind in zip(rows.tolist(), kinds, strict=True)
        ]
        pipeline.process(records_of(values))
        merged.take(partition, pipeline.state(), pipeline.next_offset)
    born, clusters = merged.merge(0), merged.snapshot().clusters
    for partition in (0, 1):
        merged.take(partition, b"", 0)
    for told in (born, clusters, merged.merge(0)):
        assert sorted(each.label for each in told) == sorted(words)

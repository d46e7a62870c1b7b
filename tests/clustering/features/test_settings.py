"""What `features` says of a column."""

import numpy as np
import pytest

from shoal import Clusterer
from shoal.clustering.merge.merger import Merger
from shoal.clustering.merge.summary import Summary
from shoal.errors import SettingsError, StateError
from tests.clustering.features.samples import found, kinds_of, room, settled
from tests.clustering.streams import labelled


def with_column(rows, column):
    return np.column_stack([rows.astype(object), np.asarray(column, object)])


def test_an_ignored_column_may_hold_anything():
    rows, labels = room()
    rows = with_column(rows, ["text", None, np.inf] * 1000)
    assert found(rows, labels, features={3: "ignore"}) == (3, True)
    assert settled(rows, features={3: "ignore"}).snapshot().clusters[0].center[3] is None


def test_a_weight_decides_how_much_a_column_counts():
    rows, labels = labelled([[0, 0], [0, 9], [9, 0], [9, 9]], 3000, 0.5)
    assert found(rows, labels) == (4, True)
    assert found(rows, labels // 2, features={1: {"weight": 0.001}}) == (2, True)


def test_number_and_log_overrule_the_inference():
    rows, labels = room()
    flag = np.arange(len(rows)) % 2
    assert found(np.column_stack([rows, flag]), 2 * labels + flag, features={3: "number"}) == (
        6,
        True,
    )
    sizes = np.random.default_rng(0).lognormal(0, 3, (3000, 1))
    assert kinds_of(settled(sizes)) == ["log"]
    assert kinds_of(settled(sizes, features={0: "number"})) == ["number"]
    signed, labels = labelled([[-9], [-3], [3], [9]], 3000, 0.2)
    assert found(np.sinh(signed), labels, features={0: "log"}) == (4, True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_missing_code_is_no_reading(dtype):
    rows, labels = room()
    rows[::10, 0] = 327.67
    settings = {"features": {0: {"missing": [-127, 327.67]}}}
    assert found(rows.astype(dtype), labels, **settings) == (3, True)
    model = settled(rows.astype(dtype), **settings)
    assert model.stats().missing_readings == 300
    assert max(cluster.center[0] for cluster in model.snapshot().clusters) < 31


def test_a_row_of_nothing_but_missing_codes_is_noise():
    rows = room()[0][:, :1]
    rows[::10] = -127
    model = Clusterer(features={0: {"missing": [-127]}})
    assert set(model.learn(rows).clusters[::10]) == set(model.predict([[-127]])) == {-1}
    assert model.snapshot().noise_share == pytest.approx(0.1, abs=0.02)


def test_categories_separate_clusters_and_are_shown_with_their_shares():
    rows, labels = room()
    second = np.arange(len(rows)) % 2
    rows = with_column(rows, np.where(second, "tcp", "udp"))
    assert found(rows, 2 * labels + second, features={3: "category"}) == (6, True)
    model = settled(rows, features={3: {"kind": "category", "weight": 1e-4}})
    for cluster in model.snapshot().clusters:
        assert cluster.categories["3"] == pytest.approx({"tcp": 0.5, "udp": 0.5}, abs=0.06)
        assert cluster.center[3] is None
        assert cluster.radius == pytest.approx(np.linalg.norm([0.4, 1.2, 0.9]), rel=0.1)


def test_a_number_and_its_text_are_one_value_and_none_is_missing():
    rows = with_column(room(600)[0], [6, 6.0, "6", None] * 150)
    model = settled(rows, features={3: "category"})
    assert [list(cluster.categories["3"]) for cluster in model.snapshot().clusters] == [["6"]] * 3
    assert model.stats().missing_readings == 150


def test_any_number_of_values_takes_bounded_room_in_any_batches():
    rows = with_column(room(30_000)[0], [f"user {n if n % 2 else 0}" for n in range(30_000)])
    settings = {"features": {3: "category"}, "capacity": 32}
    model = Clusterer(**settings)
    for piece in np.split(rows, 30):
        model.partial_fit(piece)
        assert len(model._state.category_texts) < 2000
    assert model.to_bytes() == Clusterer(**settings).partial_fit(rows).to_bytes()
    assert len(model.to_bytes()) < 60_000


def test_partitions_agree_on_categories_whatever_order_they_met_them_in():
    rows = room(2000)[0][:, :1] % 1
    parts = [
        settled(with_column(rows, names * 1000), features={1: "category"})
        for names in (["tcp", "udp"], ["udp", "tcp"])
    ]
    merger = Merger()
    merger.merge({n: Summary.from_bytes(part.to_bytes()) for n, part in enumerate(parts)})
    shown = sorted(list(cluster.categories["1"]) for cluster in merger.snapshot().clusters)
    assert shown == [["tcp"], ["udp"]]


def test_a_name_that_is_no_column_is_refused():
    with pytest.raises(SettingsError, match="'bytes' is not in X"):
        Clusterer(features={"bytes": "log"}).partial_fit([[1, 2]])


@pytest.mark.parametrize("feature", [{"weight": 0.001}, "ignore"])
def test_a_stored_model_can_stop_counting_a_column_but_not_make_it_a_category(feature):
    rows = labelled([[0, 100], [0, 109], [9, 100], [9, 109]], 6000, 0.5)[0]
    stored, rows = settled(rows[:3000]).to_bytes(), rows[3000:]
    model = Clusterer.from_bytes(stored, features={1: feature})
    assert [change.kind for change in model.learn(rows).changes] == ["merged"] * 2
    assert max(cluster.radius for cluster in model.snapshot().clusters) < 5
    with pytest.raises(StateError, match=r"clustering\.features\.1"):
        Clusterer.from_bytes(stored, features={1: "category"})

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal import Clusterer
from shoal.clustering.merge.merger import Merger
from shoal.clustering.merge.summary import Summary

A, B, C, D = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0], [10.0, 10.0]])


class Dealt:
    """Clusterers that are dealt rows in turn, and their merger."""

    def __init__(self, count, **clustering):
        self.parts = [Clusterer(**clustering) for _ in range(count)]
        self.merger = Merger()
        self.random = np.random.default_rng(0)

    def draw(self, centers, count, sigma=0.3):
        return self.random.normal(self.random.choice(centers, count), sigma)

    def feed(self, centers, count=1200, rounds=1):
        return [change for _ in range(rounds) for change in self.deal(self.draw(centers, count))]

    def deal(self, rows):
        for number, part in enumerate(self.parts):
            part.partial_fit(rows[number :: len(self.parts)])
        return self.merge()

    def merge(self):
        summaries = (Summary.from_bytes(part.to_bytes()) for part in self.parts)
        return self.merger.merge({n: each for n, each in enumerate(summaries) if each})

    def ids(self, *centers):
        return self.merger.predict(centers).tolist()


def told(changes):
    return [(change.kind, change.cluster.id) for change in changes]


def test_pooling_keeps_each_clusters_weight_centre_and_radius():
    dealt = Dealt(6, horizon=None, cut_percentile=0)
    blobs = [dealt.draw([A], 3000, 0.3), dealt.draw([D], 1500, 0.6)]
    dealt.deal(dealt.random.permutation(np.concatenate(blobs)))
    picture = dealt.merger.snapshot()
    assert picture.vectors == 4500
    for cluster, rows in zip(picture.clusters, blobs, strict=True):
        assert cluster.weight == pytest.approx(len(rows), rel=0.01)
        assert cluster.center == pytest.approx(rows.mean(axis=0), abs=0.02)
        assert cluster.radius == pytest.approx(np.sqrt(rows.var(axis=0).sum()), rel=0.03)


@pytest.mark.parametrize("algorithm", ["adaptive", "leader", "agglomerative"])
def test_a_stationary_stream_has_no_event_after_the_first_round(algorithm):
    dealt = Dealt(4, algorithm=algorithm, horizon=500, radius=0.2)
    assert [kind for kind, _ in told(dealt.feed([A, B, C], 2000))] == ["born"] * 3
    assert dealt.feed([A, B, C], 1000, rounds=40) == []


def test_a_new_cluster_on_12_partitions_is_announced_once_and_before_any_of_them_sees_it():
    dealt = Dealt(12)
    dealt.feed([A, B, C], 24_000)
    changes, local = [], None
    for _ in range(60):
        rows = np.concatenate([dealt.draw([A, B, C], 234), dealt.draw([D], 6)])
        changes += dealt.deal(dealt.random.permutation(rows))
        if changes and local is None:
            local = sum(part.predict([D])[0] >= 0 for part in dealt.parts)
    assert told(changes) == [("born", 3)]
    assert dealt.ids(D) == [3]
    assert local == 0


def test_a_cluster_expires_once_and_returns_with_its_id():
    dealt = Dealt(8, horizon=300)
    dealt.feed([A, B, C], rounds=3)
    ids = dealt.ids(A, B, C)
    assert told(dealt.feed([B, C], 300, rounds=30)) == [("expired", ids[0])]
    assert told(dealt.feed([A, B, C], 300, rounds=8)) == [("returned", ids[0])]
    assert dealt.ids(A, B, C) == ids


def test_clusters_merge_and_split():
    dealt = Dealt(4, horizon=200)
    dealt.feed([A, B, C], rounds=2)
    walk = [B * step for step in np.linspace(1, 0, 120)]
    inwards = [c for b in [*walk, *[A] * 10] for c in dealt.feed([A, b, C], 400)]
    outwards = [c for b in reversed(walk) for c in dealt.feed([A, b, C], 400)]
    assert [[change.kind for change in way] for way in (inwards, outwards)] == [
        ["merged"],
        ["split"],
    ]


def test_a_cluster_that_drifts_far_between_two_rounds_keeps_its_id():
    dealt = Dealt(2, horizon=300)
    dealt.feed([A, B, C], rounds=2)
    ids = dealt.ids(A, B, C)
    for step in np.linspace(0, 1, 200):
        for part in dealt.parts:
            part.partial_fit(dealt.draw([A, B + step * (D - B), C], 150))
    assert dealt.merge() == []
    assert dealt.ids(A, D, C) == ids


def test_members_name_each_parts_clusters_whatever_they_hold():
    dealt = Dealt(3)
    held = [[A, B], [B, C], [D]]
    for part, centers in zip(dealt.parts, held, strict=True):
        part.partial_fit(dealt.draw(centers, 1000))
    assert len(dealt.merge()) == 4
    for number, (part, centers) in enumerate(zip(dealt.parts, held, strict=True)):
        expected = dict(zip(part.predict(centers).tolist(), dealt.ids(*centers), strict=True))
        assert dealt.merger.members[number] == expected


@pytest.mark.parametrize(("scale", "shift"), [([1, 1e6], 0), (1, 1e9)])
def test_units_and_a_far_origin_change_nothing(scale, shift):
    dealt = Dealt(4)
    assert len(dealt.deal(dealt.draw([A, B, C], 4000) * scale + shift)) == 3
    assert sorted(dealt.ids(*np.array([A, B, C]) * scale + shift)) == [0, 1, 2]


def test_a_young_part_with_a_wild_value_flattens_nothing():
    dealt = Dealt(2)
    dealt.parts[0].partial_fit(dealt.draw([A, B, C], 2000))
    dealt.parts[1].partial_fit([A, [1e90, 0]])
    assert len(dealt.merge()) == 3


def test_embeddings_keep_their_ids():
    dealt = Dealt(4, horizon=500)
    topics = dealt.random.normal(size=(6, 96))
    rows = dealt.draw(topics, 16_000, 0.8)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    changes = [change for piece in np.split(rows, 10) for change in dealt.deal(piece)]
    assert sorted(told(changes)) == [("born", id) for id in range(6)]
    assert dealt.merger.snapshot().scales is None


ODD_ROWS = {
    "blobs": lambda random, count: random.choice([A, B, C], count) + random.normal(size=(count, 2)),
    "identical": lambda _, count: np.ones((count, 2)),
    "constant column": lambda random, count: random.normal(size=(count, 2)) * [1, 0],
    "unit": lambda random, count: random.choice(np.eye(2), count),
    "huge": lambda random, count: random.uniform(-1e100, 1e100, (count, 2)),
    "tiny": lambda random, count: random.normal(size=(count, 2)) * 1e-200,
    "dead column": lambda random, count: np.ma.array(
        random.normal(size=(count, 2)), mask=np.tile([False, True], (count, 1))
    ),
}


@pytest.mark.filterwarnings("error")
@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.fixed_dictionaries(
        {
            "algorithm": st.sampled_from(["adaptive", "leader", "agglomerative"]),
            "capacity": st.sampled_from([2, 256]),
            "horizon": st.sampled_from([1, 200, None]),
            "cut_percentile": st.sampled_from([0, 45]),
        }
    ),
    st.lists(
        st.tuples(
            st.integers(0, 2), st.sampled_from(sorted(ODD_ROWS)), st.sampled_from([0, 1, 400])
        ),
        min_size=4,
        max_size=12,
    ),
)
def test_whatever_the_parts_hold_the_events_add_up_to_the_snapshot(clustering, steps):
    dealt, alive, seen = Dealt(3, **clustering), set(), set()
    for number, rows, count in steps:
        if count:
            dealt.parts[number].partial_fit(ODD_ROWS[rows](dealt.random, count))
        else:
            dealt.parts[number] = Clusterer(**clustering)
        for kind, id in told(dealt.merge()):
            assert (id in alive) == (kind in ("merged", "expired"))
            assert (id in seen) == (kind not in ("born", "split"))
            alive ^= {id}
            seen.add(id)
        picture = dealt.merger.snapshot()
        assert {cluster.id for cluster in picture.clusters} == alive
        assert all(
            np.isfinite([*filter(None, each.center), each.radius]).all()
            for each in picture.clusters
        )
        assert Merger.from_bytes(dealt.merger.to_bytes()).snapshot() == picture


def test_topics_with_several_wordings_are_as_many_merged_as_in_one_partition():
    dealt = Dealt(4)
    topics = np.repeat(dealt.random.normal(size=(30, 128)), 4, axis=0)
    wordings = topics + dealt.random.normal(0, 0.6, topics.shape)
    for _ in range(4):
        rows = dealt.draw(wordings, 3000, 0.1)
        dealt.deal(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    assert [model.stats().clusters for model in (*dealt.parts, dealt.merger)] == [30] * 5

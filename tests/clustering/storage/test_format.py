"""Whatever saves must load, a model is as small as what it has seen, and damage is refused."""

import gc
import struct
import tracemalloc
import zlib
from datetime import timedelta
from operator import attrgetter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal import Clusterer
from shoal.clustering.storage import format2
from shoal.clustering.storage.schema import ARRAYS, NUMBERS, REFERENCES
from shoal.errors import NewerFormatError, StateError
from tests.clustering.streams import ALGORITHMS, A, B, around

limited = st.floats(-1e100, 1e100)
any_settings = st.fixed_dictionaries(
    {},
    optional={
        "algorithm": st.sampled_from(ALGORITHMS),
        "horizon": st.none()
        | st.integers(1, 10**15)
        | st.timedeltas(timedelta(microseconds=1))
        | st.sampled_from([timedelta(days=36_500), timedelta.max, "999999999w", "0.001ms"]),
        "metric": st.sampled_from(["auto", "euclidean", "cosine"]),
        "scale": st.sampled_from(["range", "none"]),
        "capacity": st.sampled_from([2, 3, 17, 256]),
        "radius": st.floats(0, exclude_min=True, allow_infinity=False),
        "cut_percentile": st.floats(0, 100),
        "protect_established": st.booleans(),
        "features": st.dictionaries(
            st.sampled_from([0, 1]),
            st.fixed_dictionaries(
                {"kind": st.sampled_from([None, "number", "log", "category", "ignore"])},
                optional={"weight": st.floats(1e-6, 1e6), "missing": st.lists(limited, max_size=2)},
            ),
        ),
    },
)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    any_settings,
    st.lists(st.tuples(limited, limited, limited, limited | st.just(np.nan)), max_size=30),
    st.sampled_from([1, 1, 20]),
)
def test_whatever_saves_loads_to_the_same_model(clustering, records, repeats):
    records = np.tile(np.reshape(records, (-1, 4)), (repeats, 1))
    model = Clusterer(**clustering).partial_fit(records[:, :3], times=records[:, 3])
    loaded = Clusterer.from_bytes(model.to_bytes())
    assert (loaded.settings, loaded.snapshot()) == (model.settings, model.snapshot())
    assert loaded.settle() == model.settle()
    assert Clusterer.from_bytes(loaded.to_bytes()).to_bytes() == model.to_bytes()


def test_a_model_of_one_vector_takes_under_8_kb_stored_and_in_memory():
    rows = np.random.default_rng(0).normal(size=(200, 1, 16))
    assert len(Clusterer().partial_fit(rows[0]).to_bytes()) < 8000
    tracemalloc.start()
    models = [Clusterer().partial_fit(row) for row in rows]
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(models) < 8000


def sealed(data):
    return bytes(data) + struct.pack("<I", zlib.crc32(data))


def test_a_later_format_asks_for_an_upgrade():
    data = bytearray(Clusterer().to_bytes()[:-4])
    data[6] += 1
    with pytest.raises(NewerFormatError, match="upgrade"):
        Clusterer.from_bytes(sealed(data))


def tampered(change):
    data = Clusterer(capacity=32).partial_fit(around([A, B], 505)).to_bytes()
    stored = format2.read(memoryview(data)[8:-4])
    stored.arrays.update({name: array.copy() for name, array in stored.arrays.items()})
    change(stored)
    return sealed(data[:8] + format2.write(stored))


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored.arrays["micro.partner"].fill(32),
        lambda stored: stored.arrays["pool.lagging"].fill(32),
        lambda stored: stored.arrays["micro.cluster"].fill(99),
        lambda stored: stored.arrays["pool.means"].fill(np.nan),
        lambda stored: stored.arrays.update({"pool.means": stored.arrays["pool.means"][1:]}),
        lambda stored: stored.arrays.pop("pool.costs"),
        lambda stored: stored.numbers.update({"pool.grid_density": 3.0}),
        lambda stored: stored.numbers.update({"pool.has_gaps": True}),
        lambda stored: stored.numbers.update({"clock.vectors": 1.5}),
    ],
)
def test_values_that_compiled_code_could_not_survive_are_refused(change):
    assert Clusterer.from_bytes(tampered(lambda _: None)).vectors == 505
    with pytest.raises(StateError, match="corrupt"):
        Clusterer.from_bytes(tampered(change))


def test_every_field_of_the_state_is_stored_or_known_to_be_derived():
    model = Clusterer().partial_fit([A])._state.model
    parts = "clock", "schedule", "features", "features.scale", "pool", "norms", *REFERENCES
    scalars = {
        f"{part}.{name}"
        for part in parts
        for name, field in attrgetter(part)(model)._type.fields.items()
        if not field.constant
    }
    assert scalars <= set(NUMBERS)
    assert {f"micro.{name}" for name in model.pool.micro.dtype.names} <= set(ARRAYS)
    features = {f"feature.{name}" for name in model.features.each.dtype.names}
    assert features - set(ARRAYS) == {"feature.kind", "feature.weight"}

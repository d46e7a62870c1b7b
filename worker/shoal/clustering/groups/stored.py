"""Groups as bytes. What they share and each group are sealed apart, and can be stored apart."""

import io
import struct
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import msgspec

from shoal.clustering import storage
from shoal.clustering.features.layout import Layout, layout_for
from shoal.clustering.groups.models import Models
from shoal.clustering.model import State
from shoal.clustering.storage import format2
from shoal.clustering.storage.conversion import (
    check_consistency,
    counted_texts,
    fill_model,
    restore_history,
    stored_history,
    to_stored,
)
from shoal.clustering.storage.format2 import Count
from shoal.clustering.storage.new_settings import ignore_columns, with_settings
from shoal.clustering.storage.schema import HISTORY_ARRAYS, corrupt, validate_arrays

_SHARED, _GROUP = b"shoal\x01", b"shoal\x02"
_LENGTH = struct.Struct("<Q")


class Shared(msgspec.Struct):
    """`blank` is a stored model that has learned nothing. It has the settings and the next id."""

    blank: bytes
    vectors: Count
    removed: tuple[Count, Count, Count]  # their outliers, missing readings and pruned
    groups: list[bytes]  # those that follow, in UTF-8


class _Group(msgspec.Struct, array_like=True):
    settings: dict[str, Any]  # which may be older than the shared ones
    next_id: Count
    packed: bytes
    history: format2.Arrays
    category_texts: list[tuple[float, str]]


_group_decoder = msgspec.msgpack.Decoder(_Group)


def write_all(shared: Shared, groups: Iterator[bytes]) -> bytes:
    data = io.BytesIO()  # Joining a list would need twice the memory.
    for parts in [storage.sealed(_SHARED, msgspec.msgpack.encode(shared))], groups:
        for part in parts:
            data.writelines([_LENGTH.pack(len(part)), part])
    return data.getvalue()


def read_all(data: bytes) -> tuple[Shared, list[memoryview]]:
    view, parts = memoryview(data), []
    while len(view) > _LENGTH.size:
        end = _LENGTH.size + _LENGTH.unpack_from(view)[0]
        parts.append(view[_LENGTH.size : end])
        view = view[end:]
    with storage.unsealed(_SHARED, parts[0] if parts else view, "set of groups") as (_, body):
        shared = msgspec.msgpack.decode(body, type=Shared)
    if len(shared.groups) != len(parts) - 1 or len(view):
        raise corrupt("some of its groups are missing")
    return shared, parts[1:]


class GroupCodec:
    """Writes and reads the groups of one set of models."""

    def __init__(self, models: Models) -> None:
        self._models, self._settings = models, format2.plain_settings(models.state.settings)
        self._settings = msgspec.msgpack.decode(msgspec.msgpack.encode(self._settings))
        self._older = lru_cache(maxsize=2)(partial(_models_with, models.state.layout))

    def write(self, number: int) -> bytes:
        models = self._models
        state, history = models.open(number), {}
        if state.expired or state.disputes:
            history = format2.plain_arrays(stored_history(state, models.model.pool.dimensions))
        texts = sorted(counted_texts(state).items())
        group = _Group(self._settings, models.model.next_id, models.packed(number), history, texts)
        return storage.sealed(_GROUP, msgspec.msgpack.encode(group))

    def read(self, name: str, data: bytes | memoryview) -> None:
        models, model = self._models, self._models.model
        with storage.unsealed(_GROUP, data, "group") as (_, body):
            group = _group_decoder.decode(body)
            if group.settings == self._settings:
                draft = _draft_of(models, group)
            else:
                older = _draft_of(self._older(msgspec.msgpack.encode(group.settings)), group)
                stored = with_settings(to_stored(older), dict(models.state.settings))
                numbers = stored.numbers | {"next_id": max(model.next_id, group.next_id)}
                draft = models.draft()
                fill_model(model, stored._replace(numbers=numbers))
                ignore_columns(model, draft.layout.ignored if draft.layout else ())
                draft.expired, draft.disputes = older.expired, older.disputes
                draft.category_texts = older.category_texts
        models.keep(name, draft)


def _models_with(layout: Layout | None, encoded_settings: bytes) -> Models:
    assert layout
    settings = format2.read_settings(msgspec.msgpack.decode(encoded_settings))
    return Models(settings, layout_for(settings, layout.columns, layout.names), 0)


def _draft_of(models: Models, group: _Group) -> State:
    draft, model = models.draft(group.packed), models.model
    if group.history:
        history = format2.read_arrays(group.history)
        validate_arrays(history, HISTORY_ARRAYS, {"dimensions": model.pool.dimensions})
        restore_history(draft, history)
    draft.category_texts = dict(group.category_texts)
    model.next_id = max(model.next_id, group.next_id)
    check_consistency(draft, model)
    return draft

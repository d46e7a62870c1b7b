"""The models of all groups, of which one at a time is unpacked for the rest of the core."""

import ctypes
from itertools import repeat
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.features.layout import Layout
from shoal.clustering.features.state import SAMPLE
from shoal.clustering.groups.blocks import BLANK, BLOCK, NO_GROUP, Blocks, activate
from shoal.clustering.groups.memory import free
from shoal.clustering.groups.packing import PARTS, packing_for, unpack_checked, young_size
from shoal.clustering.model import Expired, State, allow_norms, new_model
from shoal.clustering.online.pool import allocate, allow_blocks, allow_gaps
from shoal.clustering.settings import ClusteringSettings
from shoal.clustering.storage.schema import corrupt


class History(NamedTuple):
    """The part of a `State` that is not packed. Most groups have none."""

    expired: list[Expired]
    disputes: dict[int, int]


class Models:
    """`state` is that of the group that was opened last. A group's number is that of its block."""

    def __init__(self, settings: ClusteringSettings, layout: Layout, first_id: int) -> None:
        self.model = model = new_model(settings, layout, first_id)
        allocate(model.pool, model.pool.capacity)
        for allow in allow_gaps, allow_blocks:
            allow(model.pool)
        allow_norms(model)
        model.features.sample = np.zeros((SAMPLE, layout.columns))
        self.state = State(settings, first_id, layout=layout, model=model)
        self.numbers: dict[str, int] = {}
        self._names: list[str | None] = [None]
        self._unused: list[int] = []
        self._histories: dict[str | None, History] = {}
        self.blocks = Blocks(
            each=np.zeros(1, BLOCK),
            packing=packing_for(model),
            young_size=young_size(model),
            cluster_numbers=np.zeros(model.pool.capacity, np.int64),
        )
        activate(self.blocks, model, BLANK)

    def __del__(self) -> None:
        for address in self.blocks.each["address"].tolist() if hasattr(self, "blocks") else ():
            free(address)

    def numbers_of(self, groups: list[str]) -> Integers:
        """`BLANK` for one that it does not have."""
        return np.fromiter(map(self.numbers.get, groups, repeat(BLANK)), np.int64)

    def add(self, group: str) -> int:
        """Return its number, whether it is new or not."""
        if (number := self.numbers.get(group)) is None:
            number = self._unused.pop() if self._unused else len(self._names)
            if number == len(each := self.blocks.each):
                self.blocks.each = np.concatenate([each, np.zeros_like(each)]).astype(BLOCK)
            self._names[number : number + 1], self.numbers[group] = [group], number
        return number

    def open(self, number: int, to_change: bool = False) -> State:
        if number != self.blocks.active:
            activate(self.blocks, self.model, number)
        if to_change:
            self.blocks.changed = True
        state, group = self.state, self._names[number]
        if group != state.group:
            if state.expired or state.disputes:
                self._histories[state.group] = History(state.expired, state.disputes)
            state.group = group
            state.expired, state.disputes = self._histories.pop(group, History([], {}))
        return state

    def remove(self, group: str) -> None:
        self.open(BLANK)
        self._histories.pop(group, None)
        number = self.numbers.pop(group)
        free(int(self.blocks.each["address"][number]))
        self.blocks.each[number], self._names[number] = 0, None
        self._unused.append(number)

    def update_block(self) -> None:
        activate(self.blocks, self.model, self.blocks.active)

    def packed(self, number: int) -> bytes:
        self.update_block()
        each = self.blocks.each
        address, size = each[number if each["address"][number] else BLANK].item()[:2]
        return ctypes.string_at(address, size)

    def draft(self, packed: bytes | None = None) -> State:
        """A state that belongs to no group until it is kept: a blank one, or one from outside."""
        blocks, state = self.blocks, self.open(BLANK)
        activate(blocks, self.model, NO_GROUP)
        if packed is not None:
            address = ctypes.cast(ctypes.c_char_p(packed), ctypes.c_void_p).value or 0
            if (part := unpack_checked(blocks.packing, self.model, address, len(packed))) >= 0:
                raise corrupt(f"{PARTS[part]} is out of range")
        return State(state.settings, layout=state.layout, model=self.model)

    def keep(self, group: str, draft: State) -> None:
        """Make the draft that group's state."""
        self.blocks.active, self.blocks.changed = self.add(group), True
        self.model.indexed_by = 0
        self._histories.pop(group, None)
        if draft.expired or draft.disputes:
            self._histories[group] = History(draft.expired, draft.disputes)
        self.state.category_texts |= draft.category_texts

"""The answer to a live page's poll. It holds the model that was asked for, and never another."""

import zlib
from collections.abc import Mapping

import msgspec

from shoal.view.groups import GroupList
from shoal.view.scene import Scene
from shoal.view.status import Status
from shoal.view.store import MERGED, SnapshotStore
from shoal.view.text import printable


class LiveState(msgspec.Struct, frozen=True):
    """`version` names the scene, which is left out if the page has it. None means there is none."""

    title: str
    origin: str | None
    caught_up: bool
    outage: str | None
    sources: list[str] = []
    groups: GroupList | None = None
    source: str | None = None
    group: str | None = None
    status: Status | None = None
    version: str | None = None
    scene: Scene | None = None


def live_state(store: SnapshotStore, title: str, asked: Mapping[str, str]) -> LiveState:
    """A page that asks for no `source` or `group` gets the first source, or the strangest group."""
    state = LiveState(printable(title), store.origin, store.caught_up, store.outage)
    if not state.caught_up:
        return state
    source, group = asked.get("source"), asked.get("group")
    groups = store.find_groups(asked.get("find", ""))
    sources = [name for name, last in store.snapshots().items() if last.vectors or name == source]
    if group is not None:
        source = source or next(iter(store.sources_with(group)), None)
    elif groups.total:
        rows = store.find_groups().rows
        if first := next((row for row in rows if source in (None, str(row.partition))), None):
            source, group = str(first.partition), first.group
    elif source is None:
        source = MERGED if store.awaits_merge else next(iter(sources), None)
    shown = store.shown(source, group) if source else None
    scene = store.scene(source, group) if source else None
    version = f"{zlib.crc32(msgspec.json.encode(scene)):x}" if scene else None
    return msgspec.structs.replace(
        state,
        sources=[] if groups.total else sources,
        groups=groups if groups.total else None,
        source=source,
        group=group,
        status=shown.status if shown else None,
        version=version,
        scene=None if version == asked.get("version") else scene,
    )

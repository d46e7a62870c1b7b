"""Rebuilds each pipeline from its checkpoint, to go on exactly where the last commit ended.

If the checkpoint, the offsets and the input disagree, the worker stops and names the remedy.
"""

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from shoal.config import Settings
from shoal.errors import NewerFormatError, StateError
from shoal.formats.decoders import Registry
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import Checkpoint, Head, Position
from shoal.kafka.failures import TransientError
from shoal.kafka.group_records import GroupRecords
from shoal.kafka.ownership import name_taken
from shoal.kafka.reader import Reader
from shoal.pipeline import Pipeline
from shoal.pipeline.groups.recovery import GroupRecovery, ReplayDiffersError
from shoal.pipeline.groups.store import GroupStore

Remedy = tuple[str, str]  # an aim, and the options of `shoal reset` that reach it

_RESTART_ALL: Remedy = "start all models again", ""


class Restored(NamedTuple):
    """`head` is None for a partition that starts anew. `end` is the input's."""

    pipeline: Pipeline
    head: Head | None
    end: int
    groups: GroupRecords | None = None


class _MismatchError(Exception):
    def __init__(self, cause: object, *remedies: Remedy) -> None:
        super().__init__(cause)
        self.remedies = remedies


def restore(
    settings: Settings,
    reader: Reader,
    partitions: Collection[int],
    topic_id: str | None,
    registry: Registry | None,
) -> list[Restored]:
    topic = settings.input_topic
    committed = reader.committed(topic, partitions)  # This waits for the last owner.
    stored = reader.checkpoints(settings.topic("state"), partitions)
    starts, ends = reader.earliest(topic, partitions), reader.latest(topic, partitions)
    restored = []
    for p in partitions:
        records = stored.pop(p)
        try:
            saved = _read(p, records, committed.get(p))
            if saved:
                _check_topic(saved.position, settings, topic_id)
                _check_offsets(saved.position.next_offset, committed.get(p), starts[p], ends[p])
            pipeline, groups = _pipeline(settings, reader, p, saved, registry)
        except NewerFormatError as error:
            raise checkpoint.located(error, settings.topic("state"), p) from None
        except _MismatchError as mismatch:
            if reader.committed(topic, partitions) != committed:
                raise TransientError("another worker has taken over") from None
            remedies = [
                f"  To {aim}: {reset_command(settings, how)}\n" for aim, how in mismatch.remedies
            ]
            raise StateError(
                f"{topic} partition {p}: {mismatch}.\n{''.join(remedies)}"
                "  Stop all workers first, and add the -c and --set options that they use."
            ) from None
        pipeline.next_offset = saved.position.next_offset if saved else starts[p]
        restored.append(Restored(pipeline, checkpoint.read_head(p, records), ends[p], groups))
    return restored


def reset_command(settings: Settings, options: str = "") -> str:
    flags = {
        "--brokers": settings.kafka.get("bootstrap.servers"),
        "--input": settings.input_topic,
        "--name": settings.name,
    }
    words = [f"{flag} {value}" for flag, value in flags.items() if value]
    return f"`shoal reset {' '.join([*words, *options.split()])}`"


def _read(partition: int, records: checkpoint.Records, committed: int | None) -> Checkpoint | None:
    remedies = ("start its model again", f"--partition {partition}"), _RESTART_ALL
    try:
        saved = checkpoint.read(partition, records)
    except NewerFormatError:
        raise
    except StateError as error:
        raise _MismatchError(error, *remedies) from None
    if saved is None and (committed is not None or records):
        raise _MismatchError("it has been read before, but its checkpoint is missing", *remedies)
    return saved


def _check_topic(saved: Position, settings: Settings, topic_id: str | None) -> None:
    if saved.topic != settings.input_topic:
        raise name_taken(settings, saved.topic)
    if topic_id and saved.topic_id and topic_id != saved.topic_id:
        keep = "keep the models and read the new topic", "--keep-models --to earliest"
        raise _MismatchError("the topic was deleted and recreated", keep, _RESTART_ALL)


def _check_offsets(saved: int, committed: int | None, start: int, end: int) -> None:
    go_on = "keep the models and go on with what is there", "--keep-models --to checkpoint"
    if saved < start:
        where = f"the checkpoint is at {saved}, the topic starts at {start}"
        cause = f"{start - saved} offsets expired before they were read ({where})"
        raise _MismatchError(cause, go_on, _RESTART_ALL)
    if saved > end:
        cause = f"the topic was truncated: it ends at {end}, before the checkpoint at {saved}"
        raise _MismatchError(cause, go_on, _RESTART_ALL)
    if committed not in (None, saved):  # None is fine: a group's offsets can expire.
        raise _MismatchError(
            f"the group's offset was moved to {committed}, but the model is at {saved}",
            ("accept the move", "--keep-models --to committed"),
            ("undo it", "--keep-models --to checkpoint"),
            ("start new models there", "--to committed"),
        )


def _pipeline(
    settings: Settings,
    reader: Reader,
    partition: int,
    saved: Checkpoint | None,
    registry: Registry | None,
) -> tuple[Pipeline, GroupRecords | None]:
    if saved is None or not saved.state:
        first_id = saved.position.next_id if saved else 0
        return _without_groups(Pipeline(settings, partition, first_id=first_id, registry=registry))

    def attempt(*, new_ids: bool) -> tuple[Pipeline, GroupRecords | None]:
        pipeline = Pipeline.restore(
            settings, partition, saved.state, saved.journal, registry=registry
        )
        if not (pipeline.grouped and pipeline.has_learned):
            return _without_groups(pipeline)
        groups = GroupRecords(partition)
        begin = partial(GroupRecovery, pipeline.grouped.model, pipeline.shape, new_ids=new_ids)
        pipeline.recover_groups(groups.read(reader, settings.topic("state"), begin))
        return pipeline, groups

    try:
        with suppress(ReplayDiffersError):
            return attempt(new_ids=False)
        return attempt(new_ids=True)
    except NewerFormatError:
        raise
    except StateError as error:
        raise _MismatchError(error, _RESTART_ALL) from None


def _without_groups(pipeline: Pipeline) -> tuple[Pipeline, GroupRecords | None]:
    """For a pipeline that has none stored."""
    if not pipeline.grouped:
        return pipeline, None
    pipeline.grouped.store = GroupStore()
    return pipeline, GroupRecords(pipeline.partition)

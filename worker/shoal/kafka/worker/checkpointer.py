"""Chooses, at each commit of a partition, between a journal entry and a new whole state.

Each commit earns an allowance in proportion to its input. Entries spend part of it, and a whole
state is written once the rest pays for one. A slow stream so writes little more than it reads, and
a fast one writes a whole state every time. Either way, the journal stays short enough to replay.
"""

from collections.abc import Iterator

from shoal.kafka.checkpoint import Checkpoint, Head, Position, Writer, Writes
from shoal.kafka.group_records import GroupRecords, KafkaWrite
from shoal.pipeline import Pipeline

# The promise is twice the input, plus 1 KB a commit. The rest of that goes on the head, on Kafka's
# own framing, and on the first records, which are stored both raw and decoded.
_ALLOWANCE_PER_INPUT_BYTE = 1.5
_ALLOWANCE_PER_COMMIT = 300
_SHARE_WITH_GROUPS = 0.3  # The models and the vectors are then in a store of their own.
# Entries that use up their whole allowance would never pay for a state. This bounds the restore.
_LONGEST_JOURNAL = 4  # in whole states
# A young model grows quickly, so its last stored size says little about its next.
_GROWTH_BYTES = 256 * 1024


class Checkpointer:
    """`head` is that of the checkpoint that the pipeline was restored from, if there was one."""

    def __init__(
        self, pipeline: Pipeline, head: Head | None, groups: GroupRecords | None = None
    ) -> None:
        self._pipeline = pipeline
        self._groups = groups
        self._writer = Writer(pipeline.partition, head)
        self._state_size = head.state_size if head else 0  # as last measured
        # A model of a few wide vectors is many times their size, so a journal starts before them.
        self._first_state = b"" if self._state_size else pipeline.state()
        if not pipeline.differs_from_stored:
            pipeline.start_journal(self._state_size + _GROWTH_BYTES)

    @property
    def stored_size(self) -> int:
        head = self._writer.head
        own = head.state_size + head.journal_size if head else 0
        return own + (self._groups.size if self._groups else 0)

    def without_state(self, position: Position) -> Writes:
        """For a partition that has had no record, so that any settings can still apply to it."""
        return self._writer.rewrite(Checkpoint(position, b""))

    def records(self, position: Position) -> Iterator[KafkaWrite]:
        """Store what the pipeline has done since the last call."""
        journal, learner = self._pipeline.journal, self._pipeline.grouped
        earned = int(_ALLOWANCE_PER_INPUT_BYTE * journal.input_bytes) if journal else 0
        if self._groups and learner and (store := learner.store):
            yield from self._groups.records(store.writes(learner.model), store)
            earned = int(_SHARE_WITH_GROUPS * earned)
        yield from self._choose(position, earned + _ALLOWANCE_PER_COMMIT)
        self._first_state = b""
        # After an overflow the stream is fast, so it should hold on to as little as possible.
        growth = _GROWTH_BYTES if self._pipeline.journal else 0
        self._pipeline.start_journal(self._state_size + growth)

    def _choose(self, position: Position, earned: int) -> Writes:
        pipeline, writer = self._pipeline, self._writer
        if pipeline.journal is None:
            return self._rewrite(position, pipeline.state())
        allowance = earned + (writer.head.allowance if writer.head else 0)
        spent = writer.head.journal_size if writer.head else 0
        affordable = max(allowance - spent, spent // _LONGEST_JOURNAL)
        if affordable >= self._state_size:
            state = pipeline.state()
            if affordable >= len(state):
                return self._rewrite(position, state)
            self._state_size = len(state)
        entry = pipeline.journal_entry()
        if self._first_state:
            return writer.rewrite(Checkpoint(position, self._first_state, (entry,)))
        return writer.append(position, entry, allowance)

    def _rewrite(self, position: Position, state: bytes) -> Writes:
        self._state_size = len(state)
        return self._writer.rewrite(Checkpoint(position, state))

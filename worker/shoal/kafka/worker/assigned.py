"""The partitions that a worker holds, from a restore to the next rebalance or failure.

Invariants:
- The outputs, checkpoints and offsets of the same records share one transaction.
- Every partition written for adds its offset, because Kafka fences a worker by its offsets.
- Nothing is written until the input has been seen to be in the configured format.
"""

import logging
from collections.abc import Iterable, Mapping

from confluent_kafka import TopicPartition

from shoal.config import Settings
from shoal.errors import InputError
from shoal.kafka.publisher import Publisher
from shoal.kafka.source import Polled, Source
from shoal.kafka.topics import TopicInfo
from shoal.kafka.transactions import Transactions
from shoal.kafka.worker.partition import Partition
from shoal.kafka.worker.restore import reset_command
from shoal.monitoring.partition import Lag

log = logging.getLogger(__name__)

_FAILURES_TO_STOP = 100
# Groups' snapshots get these shares of the interval, but never so long as to endanger a commit.
_SHARE_IF_BEHIND, _SHARE_IF_CAUGHT_UP = 0.05, 0.5
_LONGEST_FOR_SNAPSHOTS = 1.0


class AssignedPartitions:
    """`topics` are as at the restore. `dirty` is true while there are uncommitted records."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        transactions: Transactions,
        topics: Mapping[str, TopicInfo],
        partitions: list[Partition],
    ) -> None:
        self.topics = topics
        self.dirty = False
        self._settings = settings
        self._fetcher = source.fetcher
        self._membership = source.membership
        self._transactions = transactions
        self._publisher = Publisher(settings, transactions, topics)
        self._partitions = partitions
        self._by_number = {each.number: each for each in partitions}
        self._format_confirmed = any(each.has_state for each in partitions)
        self._warned_of_format = False
        self._unfetched: list[Partition] = []
        self._fetcher.fetch(_next_offsets(partitions))

    def learn(self, polled: Polled) -> None:
        fed = [self._by_number[number] for number in polled.records]
        for each in fed:
            self.dirty = True
            each.process(polled.records[each.number])
            if each.stalled:
                self._fetcher.drop(each.number)
                self._unfetched.append(each)
        for number, end in polled.ends.items():
            self._by_number[number].reach_end(end)
        if self._confirm_format():
            for each in fed:
                each.send_outputs(self._publisher)

    def fetch_again(self) -> None:
        """Try the stalled partitions again, and let the fetches change their size."""
        if self._fetcher.needs_resize:
            self._fetcher.fetch(_next_offsets(self._partitions))
        elif self._unfetched:
            self._fetcher.add(_next_offsets(self._unfetched))
        self._unfetched = []

    def prepare(self, *, last: bool) -> list[Partition]:
        """Send all that is due, and return the partitions that `commit` must then cover."""
        for each in self._partitions:
            if each.at_end:
                each.release()
        if not (self._confirm_format() or self._is_blank()):
            return []
        for each in self._partitions:
            each.send_outputs(self._publisher)
        seconds = self._seconds_for_snapshots(last=last) / max(len(self._partitions), 1)
        return [p for p in self._partitions if p.send_state(self._publisher, seconds, last=last)]

    def commit(self, written: list[Partition]) -> None:
        topic = self._settings.input_topic
        offsets = [TopicPartition(topic, p.number, p.pipeline.next_offset) for p in written]
        self._transactions.commit(offsets, self._membership)
        self.dirty = False
        for each in written:
            each.report_commit()

    def report_lag(self) -> dict[int, Lag]:
        end = self._fetcher.high_watermark
        return {each.number: each.report_lag(end(each.number)) for each in self._partitions}

    def _seconds_for_snapshots(self, *, last: bool) -> float:
        is_caught_up = all(each.at_end for each in self._partitions)
        share = _SHARE_IF_CAUGHT_UP if is_caught_up else _SHARE_IF_BEHIND
        seconds = share * self._settings.output.interval.total_seconds()
        return _LONGEST_FOR_SNAPSHOTS if last else min(seconds, _LONGEST_FOR_SNAPSHOTS)

    def _confirm_format(self) -> bool:
        """True once any vector has been learned. Raises if the first records have all failed."""
        if self._format_confirmed:
            return True
        pipelines = [each.pipeline for each in self._partitions]
        too_many = sum(each.failures for each in pipelines) >= _FAILURES_TO_STOP
        too_many = too_many or any(p.is_refused for p in pipelines)
        may_fit = too_many and not any(p.refusal for p in pipelines)
        self._format_confirmed = any(p.has_learned or (may_fit and p.held_back) for p in pipelines)
        failed = [(p.partition, p.first_failure) for p in pipelines if p.first_failure]
        if self._format_confirmed or not failed:
            return self._format_confirmed
        partition, letter = failed[0]
        cause = f"partition {partition}, offset {letter.record.offset()}: {letter.detail}"
        if too_many:
            cause = next((p.refusal for p in pipelines if p.is_refused), None) or f"At {cause}"
            raise InputError(
                f"the first records of {self._settings.input_topic} all fail "
                f"as {self._settings.input.format}, so nothing was committed.\n  {cause}\n"
                "  Check input.format, input.vector and input.fields; `shoal check` tries them.\n"
                f"  To start after these records: {reset_command(self._settings, '--to latest')}"
            )
        if not self._warned_of_format:
            log.warning("Nothing is committed until a record can be read. At %s", cause)
            self._warned_of_format = True
        return False

    def _is_blank(self) -> bool:
        """If all input has been read and nothing has failed, the format cannot be wrong."""
        return all(each.at_end and not each.pipeline.failures for each in self._partitions)


def _next_offsets(partitions: Iterable[Partition]) -> dict[int, int]:
    return {each.number: each.pipeline.next_offset for each in partitions}

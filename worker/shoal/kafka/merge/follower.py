"""Reads the merged model that the leader last committed, for a worker's assignments."""

import logging
from collections.abc import Callable
from threading import Event

from shoal.config import Settings
from shoal.errors import StateError
from shoal.kafka import checkpoint
from shoal.kafka.connection import Connection, MissingTopicError
from shoal.kafka.failures import as_shoal_errors
from shoal.kafka.reader import Reader, reading
from shoal.kafka.topics import Topics
from shoal.pipeline.merging import MergedModel

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 0.5


class ModelFollower:
    """Any thread may read `model`. It stays as it is while Kafka or the checkpoint is unreadable.

    `has_read` is set once there has been an attempt, whatever came of it.
    """

    def __init__(self, settings: Settings) -> None:
        self.model: MergedModel | None = None
        self.has_read = Event()
        self._settings = settings
        self._state, self._views = settings.topic("merged_state"), settings.topic("merged")
        self._topic_ids: tuple[str | None, str | None] | None = None
        self._end: int | None = None

    def run(self, stopped: Event, on_success: Callable[[], None]) -> None:
        """Raises `ShoalError` at the first failure, and may then be called again."""
        pause = min(self._settings.output.interval.total_seconds(), _LONGEST_PAUSE)
        try:
            connection = Connection(self._settings)
            topics = Topics(self._settings, connection)
            with as_shoal_errors(self._settings), reading(connection) as reader:
                connection.partition_count(self._settings.topic("state"))  # names an outage
                while not stopped.is_set():
                    self._refresh(topics, reader)
                    self.has_read.set()
                    on_success()
                    stopped.wait(pause)
        finally:
            self.has_read.set()

    def _refresh(self, topics: Topics, reader: Reader) -> None:
        try:
            found = topics.describe(self._state, self._views)
        except MissingTopicError:  # No merge has run yet, or its topics were deleted.
            self.model = self._topic_ids = None
            return
        topic_ids = found[self._state].id, found[self._views].id
        if topic_ids != self._topic_ids:
            self.model, self._topic_ids, self._end = None, topic_ids, None
        end = reader.stable(self._state, [0])[0]
        if end != self._end:
            records = reader.checkpoint_before(self._state, 0, end)
            try:
                self.model = _model_in(records, found[self._views].id)
            except StateError as error:
                log.warning("Merged ids come from an earlier view, if any: %s", error)
            self._end = end


def _model_in(records: checkpoint.Records, views_id: str | None) -> MergedModel | None:
    """None unless the checkpoint names a view in that very topic. Those of shoal 0.2 name none."""
    saved = checkpoint.read(0, records)
    if saved and saved.position.next_offset and saved.position.topic_id == views_id:
        return MergedModel(saved.state, saved.position.next_offset - 1)
    return None

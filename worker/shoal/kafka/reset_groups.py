"""`shoal reset --group`: ends some groups' models, and leaves the offsets and all others alone."""

from collections.abc import Collection
from typing import NamedTuple

from confluent_kafka import TopicPartition

from shoal.errors import SettingsError
from shoal.formats.shape import listed
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import Position
from shoal.kafka.registry import open_registry
from shoal.kafka.reset import Reset
from shoal.kafka.worker.checkpointer import Checkpointer
from shoal.kafka.worker.restore import restore
from shoal.pipeline import Pipeline


class GroupPlan(NamedTuple):
    partition: int
    groups: list[str]


class GroupReset(Reset):
    def plan_groups(self, groups: Collection[str], only: Collection[int] = ()) -> list[GroupPlan]:
        """Find the groups, and change nothing."""
        settings, steps = self._settings, []
        if not settings.input.group_by:
            raise SettingsError(
                "--group: needs input.group_by; add the workers' -c and --set options"
            )
        for p in self._chosen(only):
            if (saved := checkpoint.read(p, self._stored([p])[p])) and saved.state:
                registry = open_registry(settings)
                pipeline = Pipeline.restore(
                    settings, p, saved.state, saved.journal, registry=registry
                )
                _refuse_other_settings(pipeline)
                held = pipeline.grouped.groups if pipeline.grouped else []
                if found := sorted(set(groups).intersection(held)):
                    steps.append(GroupPlan(p, found))
        if unknown := sorted(set(groups).difference(*(step.groups for step in steps))):
            raise SettingsError(f"--group: no partition holds {listed(unknown)}")
        return steps

    def apply_to_groups(self, steps: list[GroupPlan]) -> None:
        """Each partition is restored as a worker would do it, and has its own transaction."""
        settings, topic_id = self._settings, self._found.id
        for p, groups in steps:
            (restored,) = restore(settings, self._reader, [p], topic_id, open_registry(settings))
            pipeline = restored.pipeline
            _refuse_other_settings(pipeline)
            checkpointer = Checkpointer(pipeline, restored.head, restored.groups)
            pipeline.remove_groups(groups)
            outputs, offset = pipeline.drain(), pipeline.next_offset
            position = Position(
                topic=self._input,
                topic_id=topic_id,
                next_offset=offset,
                next_id=pipeline.model.next_id,
            )
            with self._transaction([TopicPartition(self._input, p, offset)]) as publisher:
                publisher.events(p, outputs.events)
                publisher.tombstones(p, outputs.expired_groups)
                publisher.checkpoint(p, checkpointer.records(position))
                publisher.snapshot(pipeline.snapshot())


def _refuse_other_settings(pipeline: Pipeline) -> None:
    """The groups that stay would be replayed under them, and change."""
    if pipeline.differs_from_stored:
        raise SettingsError(
            f"--group: partition {pipeline.partition} was stored under other settings or by "
            "another release. Add the workers' -c and --set options, "
            "or run the workers once with these"
        )

"""`shoal check`: try what a worker would do, and change nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from shoal.config import Settings
from shoal.errors import InputError, ShoalError
from shoal.formats.records import Record
from shoal.formats.sampling import MOST_SAMPLED_BYTES
from shoal.kafka import access
from shoal.kafka.connection import Connection
from shoal.kafka.failures import as_shoal_errors
from shoal.kafka.fetcher import SMALLEST_FETCH, fetch_limit
from shoal.kafka.merge.loop import refuse_groups
from shoal.kafka.ownership import refuse_taken_name
from shoal.kafka.partitioning import Partitioning
from shoal.kafka.reader import Reader, reading
from shoal.kafka.registry import open_registry
from shoal.kafka.topic_limits import cautious
from shoal.kafka.topics import MERGE_ROLES, Spec, Topics, specs, worker_roles
from shoal.kafka.transactions import Transactions
from shoal.kafka.versions import refuse_newer
from shoal.pipeline import Pipeline
from shoal.pipeline.learner import feature_report
from shoal.pipeline.merging import MergedView
from shoal.pipeline.storage.recovery import Recovered, conflict_of

_SAMPLED_PARTITIONS = 3
_SAMPLED_RECORDS = 200
_MOST_SEARCHED = 20_000  # offsets, as the records that `input.where` picks may be rare


class Check:
    """`input_partitions` is known once the broker has answered. `merge` checks for that instead.

    With `output.merged`, a worker also needs all that the merge does.
    """

    def __init__(self, settings: Settings, *, merge: bool = False) -> None:
        if merge:
            refuse_groups(settings)
        self._merge = merge
        runs_merge = settings.output.merged and not merge
        self._its_merge = Check(settings, merge=True) if runs_merge else None
        self._roles = MERGE_ROLES if merge else worker_roles(settings)
        self._state_topics: dict[str, Callable[[bytes], object]] = {
            settings.topic("state"): Recovered if merge else partial(_refuse_conflict, settings),
            settings.topic("merged_state"): partial(MergedView.restore, settings),
        }
        settings = access.as_merge(settings) if merge else settings
        self.input_partitions: int | None = None
        self._settings = settings
        self._input = settings.input_topic
        self._registry = open_registry(settings)
        self._connection = Connection(settings)
        self._topics = Topics(settings, self._connection)

    def findings(self) -> Iterator[str]:
        """A line for each thing that works, until one does not and raises `ShoalError`."""
        settings, connection = self._settings, self._connection
        yield "settings are valid"
        with as_shoal_errors(settings):
            count = self.input_partitions = connection.partition_count(self._input)
            yield f"{connection.servers} has {self._input}, with {count} partitions"
            if not self._merge:
                with reading(connection) as reader:
                    refuse_taken_name(settings, connection, reader)
                yield f"the name {settings.group} is not in use for anything else"
            yield from self._outputs()
            if self._its_merge:
                yield from self._its_merge._outputs()
            if not self._merge:
                with reading(connection, limits=fetch_limit(SMALLEST_FETCH)) as reader:
                    yield from self._sample(reader, range(count))

    def requirements(self) -> Iterator[str]:
        """The commands that an administrator would run."""
        where = '--bootstrap-server "$BROKERS"'
        yield "# Topics to ask an administrator for, unless shoal may create them."
        needed: list[access.Acl] = []
        to_manage = []
        for each in filter(None, (self, self._its_merge)):
            settings, roles = each._settings, each._roles
            for spec in each._specs():
                yield from self._topic_command(spec, where)
            covered = {acl[:2] for acl in needed}  # The merge's input is the workers' state topic.
            needed += [acl for acl in access.required(settings, roles) if acl[:2] not in covered]
            to_manage += access.to_manage_topics(settings, roles, grows=not each._merge)
        for heading, acls in (
            ("ACLs. PRINCIPAL is shoal's user, such as User:shoal.", needed),
            ("More ACLs, only to let shoal create its topics.", to_manage),
        ):
            yield f"\n# {heading}"
            for acl in acls:
                words = ['--allow-principal "$PRINCIPAL"', f"--{acl.resource} {acl.name}"]
                if acl.resource == "transactional-id":
                    words.append("--resource-pattern-type prefixed")
                words += [f"--operation {each.title().replace('_', '')}" for each in acl.operations]
                yield f"kafka-acls.sh {where} --add {' '.join(words)}"

    def _outputs(self) -> Iterator[str]:
        """Try the topics that it writes, its group and its transactions."""
        settings, connection, topics = self._settings, self._connection, self._topics
        with as_shoal_errors(settings):
            for spec in self._specs():
                if topics.exists(spec.name):
                    topics.verify(spec)
                    yield f"{spec.name} exists"
                else:
                    topics.create(spec, only_try=True)
                    yield f"{spec.name} will be created"
            read = [self._input] if self.input_partitions else []  # Workers create the merge's.
            found = topics.describe(*read, *topics.limits) if read or topics.limits else {}
            access.verify(settings, connection, found)
            Transactions(settings, connection, topics.limits)
            yield f"the group {settings.group} and its transactions are open to this user"
            with reading(connection) as reader:
                for topic, open_state in self._state_topics.items():
                    if topic in found:
                        refuse_newer(reader, topic, found[topic].partitions, open_state)
            yield f"no checkpoint of {settings.group} needs a later release"

    def _topic_command(self, spec: Spec, where: str) -> Iterator[str]:
        """It is one that the cluster would accept, as far as this user can find out."""
        config = None
        with suppress(ShoalError):
            if self.input_partitions and self._topics.exists(spec.name):
                return
            config = self._topics.allowed_config(spec) if self.input_partitions else None
        count = spec.partitions or '"$INPUT_PARTITIONS"'
        words = [f"--topic {spec.name} --partitions {count}"]
        if replicas := self._settings.topics.replication_factor:
            words.append(f"--replication-factor {replicas}")
        config = config or cautious(spec.config, self._connection.servers)
        words += [f"--config {key}={value}" for key, value in config.items()]
        yield f"kafka-topics.sh {where} --create {' '.join(words)}"

    def _specs(self) -> list[Spec]:
        return specs(self._settings, self._roles, 1 if self._merge else self.input_partitions or 0)

    def _sample(self, reader: Reader, partitions: range) -> Iterator[str]:
        """Decode the records that a worker would read next, or else the latest."""
        settings, topic = self._settings, self._input
        starts, ends = reader.earliest(topic, partitions), reader.stable(topic, partitions)
        committed = reader.committed(topic, partitions)
        filled = [p for p in partitions if ends[p] > starts[p]][:_SAMPLED_PARTITIONS]
        if not filled:
            yield f"{topic} is empty, so the format was not tried"
        tried, partitioning = [], None
        if settings.input.group_by and len(partitions) > 1:
            output = settings.output.model_copy(update={"assignments": True})
            settings = settings.model_copy(update={"output": output})
            partitioning = Partitioning(settings.input.group_path or "its key")
        for p in filled:
            start = max(starts[p], min(committed.get(p, 0), ends[p] - _SAMPLED_RECORDS))
            stretch = range(start, min(start + _MOST_SEARCHED, ends[p]))
            pipeline = Pipeline(settings, p, registry=self._registry, always_sample=True)
            yield _verdict(pipeline, _try(pipeline, reader.scan(topic, {p: stretch}), partitioning))
            tried.append(pipeline.has_learned or pipeline.held_back)
        if settings.input.where and tried and not any(tried):
            raise InputError("input.where: no sampled record matches")
        if partitioning and tried:
            yield partitioning.verdict()


def _refuse_conflict(settings: Settings, state: bytes) -> None:
    if conflict := conflict_of(state, settings.input):
        raise ShoalError(f"{conflict}. Change the setting back, or start again with `shoal reset`")


def _try(
    pipeline: Pipeline, records: Iterable[Record], partitioning: Partitioning | None
) -> Counter[str]:
    """Count the `vectors`, the `skipped` records, and the dead letters by reason."""
    counts: Counter[str] = Counter()
    tried = size = 0

    def tally() -> int:
        outputs = pipeline.drain()
        counts.update(letter.reason for letter in outputs.dead_letters)
        counts.update(vectors=outputs.vectors, skipped=outputs.skipped)
        if partitioning:
            partitioning.add(outputs.assignments)
        return outputs.skipped

    for record in records:
        pipeline.process([record])
        if not tally():
            tried, size = tried + 1, size + len(record.value() or b"")
        if tried >= _SAMPLED_RECORDS or size >= MOST_SAMPLED_BYTES:
            break
    pipeline.release()
    tally()
    return counts


def _verdict(pipeline: Pipeline, counts: Counter[str]) -> str:
    """Raises `InputError` unless a worker would learn what the user means it to."""
    vectors, skipped = counts.pop("vectors"), counts.pop("skipped")
    inference, first = pipeline.inference, pipeline.first_failure
    text = f"a sample of partition {pipeline.partition} gives {vectors} vectors"
    if pipeline.refusal:
        raise InputError(f"{text}: {pipeline.refusal}")
    if inference and pipeline.has_learned:
        text += f" from {inference.shape}"
    if inference and inference.complaint:
        raise InputError(inference.complaint)
    if unread := pipeline.unread_fields:
        raise InputError(f"{text}, but none has {unread}: check input.fields")
    if first:
        reasons = ", ".join(f"{count} {reason}" for reason, count in counts.items())
        text += f", and dead letters ({reasons}). At offset {first.record.offset()}: {first.detail}"
        if not (pipeline.has_learned or pipeline.held_back):
            raise InputError(text)
    remarks = feature_report(pipeline.model, pipeline.shape)
    remarks += inference.remarks if inference else []
    if pipeline.grouped:
        remarks.append(f"its records are in {len(pipeline.grouped.groups)} groups")
    if skipped:
        remarks.append(f"input.where skips {skipped} records")
    if pipeline.held_back:
        remarks.append(f"{pipeline.held_back} records are too few to settle the shape")
    return "\n    ".join([text, *remarks])

"""Every setting, with its default, its limits and the sentence that documents it."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from shoal.clustering.settings import (
    MAX_DIMENSIONS,
    ClusteringSettings,
    Feature,
    Section,
    parse_duration,
)
from shoal.config.clients import KafkaOptions, RegistryOptions
from shoal.errors import SettingsError

OutputTopic = Literal[
    "snapshots",
    "events",
    "assignments",
    "dead_letters",
    "merged",
    "merged_events",
    "merged_state",
    "state",
]

_LONGEST_TOPIC_NAME = 249


def _check_topic_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]+", name) or name in (".", ".."):
        raise ValueError("must be a Kafka topic name: letters, digits, '.', '_' and '-'")
    if len(name) > _LONGEST_TOPIC_NAME:
        raise ValueError(f"must be at most {_LONGEST_TOPIC_NAME} characters long")
    return name


def split_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part.strip().strip("\"'") for part in value.strip("[]").split(",") if part.strip()]


def _check_distinct(paths: list[str]) -> list[str]:
    if len(set(paths)) < len(paths):
        raise ValueError("names a field twice")
    return paths


TopicName = Annotated[str, AfterValidator(_check_topic_name)]
FieldPath = Annotated[str, Field(min_length=1)]
FieldPaths = Annotated[
    list[FieldPath],
    Field(max_length=MAX_DIMENSIONS),
    BeforeValidator(split_commas),
    AfterValidator(_check_distinct),
]
Choices = Annotated[list[str], Field(min_length=1), BeforeValidator(split_commas)]


class InputSettings(Section):
    topic: TopicName | None = Field(None, description="The topic to read.")
    format: Literal["json", "float32", "float64", "avro", "protobuf"] = Field(
        "json", description="How a record's value is encoded."
    )
    where: dict[FieldPath, Choices] = Field(
        {},
        description="By dotted path, the value or values that a record must have. "
        "Other records are skipped and counted.",
    )
    group_by: FieldPath | None = Field(
        None, description="`key` for the record's key, or a dotted path: one model for each value."
    )
    vector: FieldPath | None = Field(
        None, description="Dotted path of the array of numbers. Inferred when absent."
    )
    fields: FieldPaths | None = Field(
        None, description="Dotted paths of single numbers, in order, in place of `vector`."
    )
    dimensions: int | None = Field(
        None,
        ge=1,
        le=MAX_DIMENSIONS,
        description="Numbers per vector. Inferred when absent; packed records need it.",
    )
    time: FieldPath | None = Field(
        None, description="Dotted path of the event time. The default is the record's timestamp."
    )
    text: FieldPath | None = Field(
        None, description="Dotted path of the text that labels clusters. It is kept."
    )
    keep: FieldPaths = Field(
        [], description="Dotted paths of fields to copy into assignments and examples."
    )
    registry: RegistryOptions = Field(
        {}, repr=False, description="Passed to the Schema Registry client. `url` is required."
    )

    _features: dict[str, Feature] = PrivateAttr({})
    _has_keys: bool = PrivateAttr(True)

    @property
    def features(self) -> dict[str, Feature]:
        """`clustering.features`, which also decides which fields are read, and how."""
        return self._features

    def with_features(self, features: dict[str, Feature]) -> Self:
        copy = self.model_copy()
        copy._features = features
        return copy

    def without_keys(self) -> Self:
        """For a file. Its rows have no key, so `group_by: key` means a column of that name."""
        copy = self.model_copy()
        copy._has_keys = False
        return copy

    @property
    def group_path(self) -> str | None:
        """Where a record holds its group, unless that is its key."""
        return None if self.group_by == "key" and self._has_keys else self.group_by

    @property
    def kept(self) -> list[str]:
        """The paths that are copied into assignments and examples."""
        return [*self.keep, self.text] if self.text and self.text not in self.keep else self.keep

    @property
    def extras(self) -> tuple[str, ...]:
        """The paths that are read beside the numbers."""
        categories = [name for name, each in self.features.items() if each.kind == "category"]
        single = filter(None, [self.time, self.group_path])
        named = [name for name in categories if not name.isdecimal()]
        return tuple(dict.fromkeys([*self.kept, *single, *self.where, *named]))

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.fields == []:
            raise ValueError("input.fields: is empty; name at least one field, or leave it out")
        if self.vector and self.fields:
            raise ValueError("input.vector: cannot be set together with input.fields")
        if self.fields and self.dimensions not in (None, len(self.fields)):
            raise ValueError(f"input.dimensions: input.fields names {len(self.fields)} fields")
        if self.group_path and self.group_path in (self.vector, *(self.fields or [])):
            raise ValueError("input.group_by: cannot also be in the vector")
        if self.format in ("float32", "float64"):
            if self.group_path:
                raise ValueError(f"input.group_by: can only be `key` for {self.format} records")
            for key in ("where", "vector", "fields", "time", "text", "keep", "registry"):
                if getattr(self, key):
                    raise ValueError(f"input.{key}: does not apply to {self.format} records")
        elif (self.format != "json" or self.registry) and "url" not in self.registry:
            raise ValueError("input.registry.url: is required to read records that have a schema")
        return self


class GroupSettings(Section):
    max: int = Field(
        100_000, ge=1, description="Groups in each partition. Past it, the one idle longest goes."
    )
    idle: Annotated[timedelta, BeforeValidator(parse_duration)] = Field(
        timedelta(days=7), description="Record time without a record, after which a group expires."
    )


class OutputSettings(Section):
    interval: Annotated[timedelta, BeforeValidator(parse_duration)] = Field(
        timedelta(seconds=2),
        description="Time between transactions, and the least time between snapshots.",
    )
    assignments: bool = Field(
        False, description="Publish each vector's cluster, distance and outlier score."
    )
    merged: bool = Field(
        False, description="The workers run the merge, and assignments carry its ids."
    )


class TopicSettings(Section):
    manage: bool = Field(
        True, description="Create and verify the output topics. `false` changes nothing."
    )
    replication_factor: int | None = Field(
        None, ge=1, description="For the topics that shoal creates. The default is the broker's."
    )
    snapshots: TopicName | None = Field(None, description="Replaces `<name>.snapshots`.")
    events: TopicName | None = Field(None, description="Replaces `<name>.events`.")
    assignments: TopicName | None = Field(None, description="Replaces `<name>.assignments`.")
    dead_letters: TopicName | None = Field(None, description="Replaces `<name>.dead-letters`.")
    merged: TopicName | None = Field(None, description="Replaces `<name>.merged`.")
    merged_events: TopicName | None = Field(None, description="Replaces `<name>.merged-events`.")
    merged_state: TopicName | None = Field(None, description="Replaces `<name>.merged-state`.")
    state: TopicName | None = Field(None, description="Replaces `<name>.state`.")


class HttpSettings(Section):
    host: str = Field("127.0.0.1", description="Address of `/metrics`, `/healthz` and `/readyz`.")
    port: int = Field(9464, ge=0, le=65_535, description="Their port. 0 takes a free one.")


class Settings(Section):
    name: TopicName | None = Field(
        None,
        description="The consumer group, and the prefix of the output topics. "
        "The default is `shoal-<input topic>`.",
    )
    kafka: KafkaOptions = Field({}, repr=False, description="Passed to librdkafka.")
    input: InputSettings = InputSettings()
    clustering: ClusteringSettings = ClusteringSettings()
    groups: GroupSettings = GroupSettings()
    output: OutputSettings = OutputSettings()
    topics: TopicSettings = TopicSettings()
    http: HttpSettings = HttpSettings()

    @property
    def group(self) -> str:
        """The consumer group, and the prefix of the output topics."""
        return self.name or f"shoal-{self.input_topic}"

    @property
    def input_topic(self) -> str:
        """The input topic, for the commands that cannot do without one."""
        if self.input.topic is None:
            raise SettingsError("input.topic: is required; pass --input TOPIC")
        return self.input.topic

    def topic(self, which: OutputTopic) -> str:
        return getattr(self.topics, which) or f"{self.group}.{which.replace('_', '-')}"

    @model_validator(mode="after")
    def _share_features(self) -> Self:
        array, _, item = (self.input.group_by or "").rpartition(".")
        if item.isdecimal() and array == (self.input.vector or ""):  # The group is no feature.
            features = {**self.clustering.features, item: Feature(kind="ignore")}
            vars(self)["clustering"] = self.clustering.model_copy(update={"features": features})
        vars(self)["input"] = self.input.with_features(self.clustering.features)
        return self

    @model_validator(mode="after")
    def _check_merged(self) -> Self:
        if self.output.merged and self.input.group_by:
            raise ValueError(
                "output.merged: cannot be set together with input.group_by, because each group has "
                "a scale and clusters of its own, and there is nothing to merge"
            )
        return self

    @model_validator(mode="after")
    def _check_topics(self) -> Self:
        if self.name is None and self.input.topic is None:
            return self
        owners = {self.input.topic: "input.topic"}
        for which in get_args(OutputTopic):
            key, topic = f"topics.{which}", self.topic(which)
            if len(topic) > _LONGEST_TOPIC_NAME:
                raise ValueError(f"name: is too long to be the prefix of {key}")
            if owners.setdefault(topic, key) != key:
                raise ValueError(f"{key}: is the same topic as {owners[topic]}")
        return self

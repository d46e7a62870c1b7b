"""Every setting, and how a file, the environment and `--set` combine."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from shoal.clustering.settings import MAX_DIMENSIONS, ClusteringSettings, Section, parse_duration

OutputTopic = Literal[
    "snapshots", "events", "assignments", "dead_letters", "merged", "merged_events", "state"
]


class InputSettings(Section):
    topic: str | None = None
    format: Literal["json", "float32", "float64", "avro", "protobuf"] = "json"
    vector: str | None = None
    fields: list[str] | None = None
    dimensions: int | None = Field(None, ge=1, le=MAX_DIMENSIONS)
    time: str | None = None
    keep: list[str] = Field([])
    registry: dict[str, Any] = Field({}, repr=False)


class OutputSettings(Section):
    interval: Annotated[timedelta, BeforeValidator(parse_duration)] = timedelta(seconds=2)
    assignments: bool = False


class TopicSettings(Section):
    manage: bool = True
    replication_factor: int | None = Field(None, ge=1)
    snapshots: str | None = None
    events: str | None = None
    assignments: str | None = None
    dead_letters: str | None = None
    merged: str | None = None
    merged_events: str | None = None
    state: str | None = None


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(9464, ge=0, le=65_535)


class Settings(Section):
    name: str | None = None
    kafka: dict[str, Any] = Field({}, repr=False)
    input: InputSettings = InputSettings()
    clustering: ClusteringSettings = ClusteringSettings()
    output: OutputSettings = OutputSettings()
    topics: TopicSettings = TopicSettings()
    http: HttpSettings = HttpSettings()

    @property
    def group(self) -> str:
        """The consumer group, and the prefix of the output topics."""
        return self.name or f"shoal-{self.input.topic}"

    def topic(self, which: OutputTopic) -> str:
        return getattr(self.topics, which) or f"{self.group}.{which.replace('_', '-')}"

"""Every metric. `python -m shoal.monitoring.catalogue` prints the tables of docs/metrics.md."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

Kind = TypeVar("Kind", Counter, Gauge, Histogram)

PARTITION = "partition"
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Definition(NamedTuple):
    name: str
    kind: str
    labels: tuple[str, ...]
    help: str
    question: str


class Metrics:
    """One worker's metrics, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.definitions: list[Definition] = []
        self._by_partition: list[Counter | Gauge | Histogram] = []
        self._define_progress("Is it keeping up?")
        self._define_health("Is it healthy?")
        self._define_model("Is the model sane?")

    def drop_partition(self, partition: int | str) -> None:
        for metric in self._by_partition:
            metric.remove_by_labels({PARTITION: str(partition)})

    def _define_progress(self, question: str) -> None:
        counter, gauge = self._makers(question)
        self.records = counter("records_total", "Input records handled.", PARTITION)
        self.vectors = counter("vectors_total", "Vectors learned.", PARTITION)
        self.lag_records = gauge("lag_records", "Input offsets not yet committed.", PARTITION)
        self.lag_seconds = gauge(
            "lag_seconds", "Age of the last record read, or 0 when none is waiting.", PARTITION
        )
        self.stage_seconds = counter(
            "stage_seconds_total",
            "Time by stage: fetch (waiting included), learn (decoding included), commit, restore.",
            "stage",
        )

    def _define_health(self, question: str) -> None:
        counter, gauge = self._makers(question)
        histogram = partial(self._define, question, Histogram, buckets=_SECONDS)
        self.info = gauge(
            "worker_info", "Always 1. Says which worker this is.", "name", "topic", "version"
        )
        self.ready = gauge("ready", "1 while the worker is in its group and Kafka answers.")
        self.merge_ready = gauge(
            "merge_ready",
            "With output.merged, 1 while a task works: merge (leads or stands by), follow (reads "
            "the merged model).",
            "task",
        )
        self.partitions = gauge("partitions", "Input partitions assigned to this worker.")
        self.paused = gauge(
            "paused",
            "1 while a partition waits. Reasons: state_topic (too few partitions), registry.",
            PARTITION,
            "reason",
        )
        self.commits = counter("commits_total", "Transactions committed.")
        self.aborts = counter("aborts_total", "Times that uncommitted work was dropped and redone.")
        self.commit_seconds = histogram("commit_duration_seconds", "Time to write and commit.")
        self.rebalances = counter(
            "rebalances_total", "Changes of assignment, by kind: assigned, revoked, lost.", "kind"
        )
        self.restore_seconds = histogram(
            "restore_duration_seconds", "Time to restore all assigned partitions."
        )
        self.checkpoint_bytes = gauge(
            "checkpoint_bytes", "Size of the checkpoint, with its journal.", PARTITION
        )
        self.checkpoint_written = counter(
            "checkpoint_written_bytes_total", "Checkpoint bytes sent, uncompressed.", PARTITION
        )
        self.snapshot_time = gauge(
            "last_snapshot_timestamp_seconds",
            "When the last snapshot was committed. It stands still on a silent partition.",
            PARTITION,
        )
        self.snapshot_bytes = gauge("snapshot_bytes", "Size of the last snapshot.", PARTITION)
        self.snapshot_truncated = gauge(
            "snapshot_truncated", "1 if the last snapshot had to leave out centres.", PARTITION
        )
        self.dead_letters = counter(
            "dead_letters_total", "Records that could not be learned.", PARTITION, "reason"
        )
        self.tombstones = counter("tombstones_total", "Null values skipped.", PARTITION)
        self.skipped = counter("skipped_total", "Records that input.where passed over.", PARTITION)

    def _define_model(self, question: str) -> None:
        counter, gauge = self._makers(question)
        self.clusters = gauge("clusters", "Clusters now.", PARTITION)
        self.groups = gauge(
            "groups", "With input.group_by, the groups that have a model.", PARTITION
        )
        self.groups_unpublished = gauge(
            "groups_unpublished", "Groups that have changed since their last snapshots.", PARTITION
        )
        self.groups_expired = counter(
            "groups_expired_total",
            "Groups that lost their models, by cause: idle (groups.idle) or max (groups.max).",
            PARTITION,
            "cause",
        )
        self.pool_fill = gauge("pool_fill_ratio", "Micro-clusters over capacity.", PARTITION)
        self.noise = gauge("noise_ratio", "Share of recent weight in no cluster.", PARTITION)
        self.outliers = counter("outliers_total", "Vectors past the outlier threshold.", PARTITION)
        self.missing_readings = counter(
            "missing_readings_total", "Null or absent fields in learned vectors.", PARTITION
        )
        self.pruned = counter("pruned_total", "Micro-clusters dropped as noise.", PARTITION)
        self.events = counter(
            "events_total",
            "Events, by type: born, merged, split, expired, returned.",
            PARTITION,
            "type",
        )
        self.novel_events = counter(
            "novel_events_total",
            "Births and splits of clusters whose vectors have only lately begun to come.",
            PARTITION,
        )
        self.problem = gauge(
            "model_problem",
            "1 while the model shows all_noise, one_cluster or pool_too_small, or its input "
            "missing_feature or wrong_shape. The log has advice.",
            PARTITION,
            "problem",
        )
        self.suggested_radius = gauge(
            "suggested_radius",
            "A clustering.radius that would work. Present only while the set one does not.",
            PARTITION,
        )
        self.merge_partitions = gauge(
            "merge_partitions",
            "Partitions in the merge: merged, empty, silent, other_shape or unreadable.",
            "standing",
        )
        self.merged_ids = counter(
            "merged_ids_total",
            "Searches for a merged id, by result: found, noise, no_view or other_shape.",
            "result",
        )

    def _makers(self, question: str) -> tuple["partial[Counter]", "partial[Gauge]"]:
        return partial(self._define, question, Counter), partial(self._define, question, Gauge)

    def _define(
        self, question: str, kind: type[Kind], name: str, help: str, *labels: str, **options: Any
    ) -> Kind:
        name = f"shoal_{name}"
        metric = kind(name, help, labels, registry=self.registry, **options)
        self.definitions.append(Definition(name, kind.__name__.lower(), labels, help, question))
        if PARTITION in labels:
            self._by_partition.append(metric)
        return metric


def markdown() -> str:
    rows: dict[str, str] = defaultdict(str)
    for name, kind, labels, help, question in Metrics().definitions:
        rows[question] += f"| `{name}` | {kind} | {', '.join(labels)} | {help} |\n"
    header = "| metric | type | labels | meaning |\n| --- | --- | --- | --- |\n"
    return "\n".join(f"## {question}\n\n{header}{table}" for question, table in rows.items())


if __name__ == "__main__":
    print(markdown(), end="")

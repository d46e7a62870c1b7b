from shoal import Clusterer
from shoal.clustering.results import Cluster
from shoal.formats.messages import Event, Merged
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.logs import Throttle
from shoal.monitoring.merge import MergeMonitor
from shoal.monitoring.partition import PartitionMonitor
from shoal.pipeline import Outputs
from tests.records import settings_with

CLUSTER = Cluster(1, [0.0], radius=1, weight=9, share=1, first_seen=0, last_seen=0, examples=[])
EVENTS = [
    Event.about(CLUSTER, kind, None, topic="features", timestamp=None, novel=novel)
    for kind, novel in [("born", True), ("born", False), ("split", True), ("expired", False)]
]


def novel_events(metrics, partition):
    return metrics.registry.get_sample_value("shoal_novel_events_total", {"partition": partition})


def test_a_partition_counts_them_from_zero_and_once_they_are_committed():
    metrics, stats = Metrics(), Clusterer().stats()
    monitor = PartitionMonitor(metrics, 3, Throttle(60))
    monitor.start(stats)
    monitor.drained(Outputs(events=EVENTS))
    monitor.drained(Outputs(events=EVENTS[:1]))
    assert novel_events(metrics, "3") == 0
    for _ in range(2):
        monitor.committed(stats, checkpoint_size=0)
        assert novel_events(metrics, "3") == 3


def test_the_merged_view_counts_them_while_it_leads():
    monitor = MergeMonitor(settings_with(), transaction_timeout=10)
    monitor.rebalanced("assigned", [0])
    assert novel_events(monitor.metrics, "merged") == 0
    view = Merged(
        topic="features",
        next_offsets={},
        timestamp=None,
        vectors=0,
        dimensions=None,
        features=None,
        noise_share=0,
        clusters=[],
    )
    monitor.published(view, EVENTS, size=0, truncated=False)
    assert novel_events(monitor.metrics, "merged") == 2
    monitor.rebalanced("assigned", [])
    assert novel_events(monitor.metrics, "merged") is None

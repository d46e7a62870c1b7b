"""The demo runs `output.merged` on the embedded broker. This shows that it works, and no more."""

from typing import get_args

from confluent_kafka import Producer

from shoal.config import OutputTopic
from shoal.kafka.embedded import embedded_broker
from tests.broker.topics import wait_until
from tests.records import blobs, encoded, settings_with
from tests.rig.in_process import running

OPTIONS = "output.merged=true", "output.assignments=true", "output.interval=100ms"


def test_records_get_merged_ids():
    topics = ["features", *map(settings_with().topic, get_args(OutputTopic))]
    with embedded_broker(topics) as servers:
        own = f"kafka.bootstrap.servers={servers}", "topics.manage=false"
        producer = Producer({"bootstrap.servers": servers, "log_level": 0})

        def has_found():
            for at, row in enumerate(blobs(120)[0].tolist()):
                producer.produce("features", encoded(row), partition=at % 4)
            assert producer.flush(30) == 0
            counted = worker.metrics.registry.get_sample_value
            return counted("shoal_merged_ids_total", {"result": "found"})

        with running(settings_with(*OPTIONS, *own, "kafka.session.timeout.ms=3000")) as worker:
            wait_until(has_found, "a merged id")

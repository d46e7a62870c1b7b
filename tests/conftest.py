"""Fixtures for every test. `tests/broker/topics.py` has plain clients to use with them."""

import uuid

import pytest

from tests.broker import Broker
from tests.broker.jars import programs_needed
from tests.broker.topics import create_topic
from tests.programs import require_program

pytest.register_assert_rewrite("tests.rig")


@pytest.fixture(scope="session")
def java():
    for name in [*programs_needed(), "javac", "keytool"]:
        require_program(name, "Tests on Apache Kafka need a JDK 17 and Maven.")


@pytest.fixture(scope="session")
def broker(java, tmp_path_factory):
    """Real Apache Kafka at `broker.servers`, shared by the whole run."""
    with Broker(tmp_path_factory.mktemp("kafka"), hosted=True, crashable=True) as running:
        yield running


@pytest.fixture
def new_topic(broker):
    """`new_topic(partitions, config)` creates a topic and returns its unique name."""

    def create(partitions=1, config=None):
        name = f"features-{uuid.uuid4().hex[:8]}"
        create_topic(broker, name, partitions, config)
        return name

    return create

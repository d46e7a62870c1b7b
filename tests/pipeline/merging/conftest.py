import pytest

from tests.pipeline.merging.topic import Topic


@pytest.fixture
def topic():
    topic = Topic()
    topic.feed(0)
    topic.feed(1)
    assert topic.merge() == [("born", 0), ("born", 1), ("born", 2)]
    return topic

import pytest

from tests.rig.deployment import Deployment


@pytest.fixture
def deploy(broker, new_topic, tmp_path):
    """`deploy(partitions, overrides, topic_config)` gives a `Deployment` on a new topic."""
    deployments = []

    def create(partitions=1, overrides=None, topic_config=None):
        topic = new_topic(partitions, topic_config)
        deployments.append(Deployment(broker, tmp_path, topic, overrides))
        return deployments[-1]

    yield create
    for deployment in deployments:
        deployment.close()
        outputs = [each.output for each in deployment.processes]
        print(*outputs, sep="----\n")
        assert not any("Traceback" in output for output in outputs)

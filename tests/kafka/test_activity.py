from shoal.config import Settings
from shoal.kafka.activity import ActivityReader
from shoal.monitoring.activity import Activity
from tests.broker.topics import send, wait_until
from tests.rig.in_process import running


def test_it_sees_a_worker_come_read_and_go(broker, new_topic):
    topic = new_topic()
    settings = Settings(
        kafka={"bootstrap.servers": broker.servers},
        input={"topic": topic, "fields": ["x"]},
        output={"interval": "0.2s"},
    )
    reader = ActivityReader(settings)

    def sees(has_worker, committed, ends):
        wait_until(lambda: reader.read(topic) == Activity(has_worker, None, committed, ends))

    send(broker, topic, [b'{"x": 1}'] * 5)
    sees(None, {}, {0: 5})
    with running(settings):
        sees(True, {0: 5}, {0: 5})
    send(broker, topic, [b'{"x": 1}'] * 2)
    sees(False, {0: 5}, {0: 7})
    reader.close()

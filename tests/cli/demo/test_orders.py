from itertools import count, islice

from shoal.cli.demo import orders
from shoal.config import Settings
from shoal.formats.records import StoredRecord
from shoal.pipeline import Pipeline


def test_clusters_are_born_merge_and_expire_in_the_first_minute():
    settings = Settings(input={"topic": "orders"}, clustering={"horizon": orders.HORIZON})
    pipeline, offsets = Pipeline(settings, 0), count()
    for tick, values in enumerate(islice(orders.ticks(), round(60 / orders.TICK_SECONDS))):
        milliseconds = round(1000 * tick * orders.TICK_SECONDS)
        pipeline.process([StoredRecord(next(offsets), v, None, milliseconds) for v in values])
    outputs = pipeline.drain()
    after_warm_up = {event.type for event in outputs.events if event.timestamp > 4}
    assert after_warm_up >= {"born", "merged", "expired"}
    assert any(event.novel for event in outputs.events)
    assert pipeline.snapshot().outliers[0].score > 10
    assert outputs.dead_letters == []
    assert len(pipeline.snapshot().features) == 6

import pytest

from shoal.config import load_settings
from shoal.formats.messages import Snapshot
from shoal.kafka import checkpoint
from shoal.pipeline import Pipeline
from tests.kafka import stored


def summary(snapshot):
    return snapshot.next_offset, snapshot.vectors, [cluster.id for cluster in snapshot.clusters]


@pytest.mark.parametrize(
    "file",
    [None, *sorted(stored.FOLDER.glob("*.gz"))],
    ids=lambda file: file.name if file else "this release",
)
def test_a_stored_checkpoint_opens_and_goes_on(file):
    for case in stored.load(file.read_bytes() if file else stored.generate()):
        saved, then = checkpoint.read(0, case.records), Snapshot.from_json(case.snapshot)
        pipeline = Pipeline.restore(load_settings(None, case.overrides), 0, saved.state)
        now = pipeline.snapshot()
        assert summary(now) == summary(then)
        for ours, theirs in zip(now.clusters, then.clusters, strict=True):
            assert ours.center == pytest.approx(theirs.center)
            assert ours.examples == theirs.examples

        pipeline.process(stored.records(saved.next_offset, saved.next_offset + 500))
        assert pipeline.snapshot().vectors > then.vectors + 480

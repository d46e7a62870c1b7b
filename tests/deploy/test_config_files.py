"""The files in config/ load, and cluster the records that their comments describe."""

import json
from pathlib import Path

import numpy as np
import pytest

from shoal.config import load_settings
from shoal.formats.records import StoredRecord
from shoal.pipeline import Pipeline

CONFIG = Path(__file__).parents[2] / "config"


def sensor(kind, random):
    centre = np.array([[71.5, 203_400, 0.031, 1480], [90.0, 150_000, 0.2, 900]][kind])
    names = ["temperature_c", "pressure_pa", "vibration_g", "rpm"]
    readings = dict(zip(names, random.normal(centre, centre / 200).tolist(), strict=True))
    return {"machine": f"press-{kind}", "at": "2026-03-01T08:00:00Z", "readings": readings}


def ticket(kind, random):
    embedding = random.normal(np.eye(32)[kind], 0.02) * random.uniform(1, 5)
    return {"id": "T-1", "subject": f"topic {kind}", "embedding": embedding.tolist()}


@pytest.mark.parametrize(
    ("file", "make", "kept"),
    [("sensors.yaml", sensor, "machine"), ("embeddings.yaml", ticket, "subject")],
)
def test_it_finds_both_kinds_of_record(file, make, kept):
    pipeline, random = Pipeline(load_settings(CONFIG / file), 0), np.random.default_rng(0)
    values = [json.dumps(make(n % 2, random)).encode() for n in range(3000)]
    pipeline.process([StoredRecord(offset, value) for offset, value in enumerate(values)])
    snapshot = pipeline.snapshot()
    assert snapshot.vectors == len(pipeline.drain().assignments) == 3000
    assert sorted(cluster.examples[0].fields[kept][-1] for cluster in snapshot.clusters) == [*"01"]


def test_the_secure_one_takes_its_password_from_the_environment(monkeypatch):
    monkeypatch.setenv("SHOAL_KAFKA__SASL_PASSWORD", "from-outside")
    settings = load_settings(CONFIG / "sasl-tls.yaml")
    assert settings.kafka["security.protocol"] == "SASL_SSL"
    assert settings.kafka["sasl.password"] == "from-outside"
    assert not settings.topics.manage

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
    return {
        "id": "T-1",
        "subject": f"my {['invoice', 'password'][kind]}",
        "embedding": embedding.tolist(),
    }


def fed(file, make):
    pipeline, random = Pipeline(load_settings(CONFIG / file), 0), np.random.default_rng(0)
    values = [json.dumps(make(n % 2, random)).encode() for n in range(3000)]
    pipeline.process([StoredRecord(offset, value) for offset, value in enumerate(values)])
    assert pipeline.snapshot().vectors == len(pipeline.drain().assignments) == 3000
    return pipeline


def test_each_machine_has_its_own_mode():
    pipeline = fed("sensors.yaml", sensor)
    for machine, rpm in ("press-0", 1480), ("press-1", 900):
        (cluster,) = pipeline.snapshot(machine).clusters
        assert cluster.center[3] == pytest.approx(rpm, rel=0.01)


def test_each_kind_of_ticket_is_labelled_by_its_words():
    clusters = fed("embeddings.yaml", ticket).snapshot().clusters
    assert sorted(cluster.label for cluster in clusters) == ["invoice", "password"]


def test_the_secure_one_takes_its_password_from_the_environment(monkeypatch):
    monkeypatch.setenv("SHOAL_KAFKA__SASL_PASSWORD", "from-outside")
    settings = load_settings(CONFIG / "sasl-tls.yaml")
    assert settings.kafka["security.protocol"] == "SASL_SSL"
    assert settings.kafka["sasl.password"] == "from-outside"
    assert not settings.topics.manage

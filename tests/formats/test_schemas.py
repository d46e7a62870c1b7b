import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from shoal.formats.schemas import schema_files
from shoal.pipeline import Pipeline
from tests.records import blobs, records_of, settings_with

SCHEMAS = Path(__file__).parents[2] / "schemas"


def validator(name):
    schema = json.loads((SCHEMAS / f"{name}.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_published_schemas_are_current():
    published = {path.name: path.read_bytes() for path in SCHEMAS.glob("*.json")}
    # Older releases of msgspec keep the indentation of a docstring.
    current = {name: text.replace(rb"\n    ", rb"\n") for name, text in schema_files().items()}
    assert published == current, "run: python -m shoal.formats.schemas schemas"


@pytest.mark.parametrize("algorithm", ["adaptive", "leader", "agglomerative"])
def test_real_output_fits_the_schemas(algorithm):
    overrides = [f"clustering.algorithm={algorithm}", "clustering.capacity=32", "input.keep=note"]
    pipeline = Pipeline(settings_with(*overrides, "output.assignments=true"), 0)
    rows = [*blobs(600)[0].tolist(), [1e100, -1e100]]
    records = records_of({"v": row, "note": ["any", {"JSON": 1}]} for row in rows)
    snapshots = []
    for start, end in [(0, 0), (0, 1), (1, 10), (10, 601)]:
        pipeline.process(records[start:end])
        pipeline.release()
        snapshots.append(pipeline.snapshot().to_json())
    outputs = pipeline.drain()
    messages = {
        "snapshot": snapshots,
        "event": [event.to_json() for event in outputs.events],
        "assignment": [value for _, value in outputs.assignments],
    }
    for name, values in messages.items():
        assert values
        schema = validator(name)
        for value in values:
            schema.validate(json.loads(value))
        assert not schema.is_valid({**json.loads(values[0]), "partition": "first"})

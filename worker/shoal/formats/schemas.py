"""JSON Schemas of the public messages. `python -m shoal.formats.schemas FOLDER` writes them."""

import sys
from pathlib import Path

import msgspec

from shoal.formats.messages import Assignment, Event, Merged, Snapshot


def schema_files() -> dict[str, bytes]:
    files = {}
    for message in (Snapshot, Event, Assignment, Merged):
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        text = msgspec.json.format(msgspec.json.encode(schema | msgspec.json.schema(message)))
        files[f"{message.__name__.lower()}.json"] = text + b"\n"
    return files


if __name__ == "__main__":
    for name, content in schema_files().items():
        Path(sys.argv[1], name).write_bytes(content)

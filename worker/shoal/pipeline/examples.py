"""The offsets, keys and kept fields of examples, which the model knows only by row number."""

from typing import Any

import msgspec

from shoal.clustering.results import Cluster, Example, Outlier

# Bytes of JSON for one kept value. Messages must stay within what a broker accepts.
MOST_KEPT_IN_EXAMPLE = 500
MOST_KEPT_IN_ASSIGNMENT = 16_000

_encode = msgspec.json.Encoder(enc_hook=str).encode


def shortened(fields: dict[str, Any], limit: int) -> dict[str, Any]:
    """The fields as plain JSON values, where one that is too long becomes text that ends in …"""
    return {path: _shortened(value, limit) for path, value in fields.items()}


def _shortened(value: Any, limit: int) -> Any:
    try:
        encoded = _encode(value)
        if len(encoded) <= limit:
            return value if type(value) is str else msgspec.json.decode(encoded)
    except (RecursionError, msgspec.ValidationError):
        return "…"
    text = value.encode() if isinstance(value, str) else encoded
    return text[:limit].decode(errors="ignore") + "…"


def key_text(key: bytes | None) -> str | None:
    return None if key is None else key[:MOST_KEPT_IN_EXAMPLE].decode(errors="backslashreplace")


def with_examples(cluster: Cluster, known: dict[int, Example]) -> Cluster:
    examples = [known[row.offset] for row in cluster.examples if row.offset in known]
    return msgspec.structs.replace(cluster, examples=examples)


def with_records(outliers: list[Outlier], known: dict[int, Example]) -> list[Outlier]:
    return [
        msgspec.structs.replace(outlier, **msgspec.structs.asdict(known[outlier.offset]))
        for outlier in outliers
        if outlier.offset in known
    ]

"""Envelopes: what a database connector, a gateway or a broker wraps around the real record."""

from collections.abc import Collection

from shoal.formats.inference.names import words

_RADIO = {"rxmetadata", "rxinfo", "hotspots"}
_LORAWAN = {*_RADIO, "deveui", "enddeviceids", "fcnt"}
# The key of a payload, and the keys of which one must stand outside it. Neither proves an envelope
# alone: `data` may lie beside other readings, and `op` may be a reading itself.
_PAYLOADS = {
    "after": {"op", "optype"},  # Debezium, GoldenGate
    "fulldocument": {"operationtype"},  # MongoDB
    "newimage": {"keys"},  # DynamoDB
    "data": {"specversion", "database", "tablename", "messageid"},  # CloudEvents, Maxwell, Pub/Sub
    "database64": {"specversion"},
    "payload": {"schema", "topic"},  # Kafka Connect, MQTT bridges
    **dict.fromkeys(("decodedpayload", "decoded", "payloadfields"), _LORAWAN),
    **dict.fromkeys(("object", "objectjson"), _LORAWAN),
}
_MOST_TRIED = 32  # keeps the work in step with the number of paths


def in_envelope(paths: Collection[str]) -> set[str]:
    """The paths that lie outside the innermost payload.

    >>> sorted(in_envelope(["op", "source.pos", "after.temp"])), in_envelope(["rpm", "data.temp"])
    (['op', 'source.pos'], set())
    """
    keys = {path: ["".join(words(key)) for key in path.split(".")] for path in paths}
    payloads = {
        tuple(chain[: at + 1])
        for chain in keys.values()
        for at, key in enumerate(chain[:-1])
        if key in _PAYLOADS
    }
    inside = set(paths)
    for payload in sorted(payloads, key=lambda chain: (len(chain), chain))[:_MOST_TRIED]:
        within = {path for path in inside if tuple(keys[path][: len(payload)]) == payload}
        outside = {key for path in paths if path not in within for key in keys[path]}
        if within and outside & _PAYLOADS[payload[-1]]:
            inside = within
    if len(inside) == len(paths) and _is_undecoded_uplink(list(keys.values())):
        return inside
    return set(paths) - inside


def _is_undecoded_uplink(chains: list[list[str]]) -> bool:
    """Without a decoder on the network server, the only numbers are those of the radio."""
    has_radio = any(_RADIO.intersection(chain) for chain in chains)
    return has_radio and any(chain[-1] in ("frmpayload", "data", "payload") for chain in chains)

"""Finds the topic settings nearest to those wanted that a cluster's policy allows."""

import re
from collections.abc import Callable, Mapping

TopicConfig = Mapping[str, str]

_WEEK = 7 * 86_400_000
_UNLIMITED = 512 * _WEEK  # The search for a limit on retention starts here.
# The search ends at Kafka's defaults, which a topic gets when a setting is left out.
_KAFKA_DEFAULTS = {
    "max.message.bytes": 2**20,
    "segment.bytes": 2**30,
    "segment.ms": _WEEK,
    "retention.ms": _WEEK,
}
# These lie within Confluent Cloud's limits.
_CAUTIOUS = {"max.message.bytes": 8 * 2**20, "segment.bytes": 64 * 2**20, "segment.ms": 14_400_000}


def nearest_allowed(
    wanted: TopicConfig, refusal: Callable[[TopicConfig], str | None]
) -> TopicConfig:
    """`refusal` asks the cluster. The cleanup policy is kept, since nothing can stand in for it."""
    allowed = {"cleanup.policy": wanted["cleanup.policy"]}
    if refusal(allowed):
        return allowed
    for key, value in wanted.items():
        if reason := refusal(allowed | {key: value}):
            options = ({key: each} for each in _candidates(key, int(value), reason))
            allowed |= next((each for each in options if not refusal(allowed | each)), {})
        else:
            allowed[key] = value
    return allowed


def cautious(wanted: TopicConfig, servers: str) -> TopicConfig:
    """The settings to ask for when the cluster cannot be asked what it allows."""
    has_fixed_segments = ".kafka-serverless." in servers  # This is Amazon's MSK Serverless.
    return {
        key: str(_CAUTIOUS.get(key, value))
        for key, value in wanted.items()
        if not (has_fixed_segments and key.startswith("segment."))
    }


def _candidates(key: str, wanted: int, reason: str) -> list[str]:
    """Nearest first: steps by a factor of two, and any limit that the refusal names."""
    if key not in _KAFKA_DEFAULTS:
        return []
    start = _UNLIMITED if wanted < 0 else wanted
    low, high = sorted((start, _KAFKA_DEFAULTS[key]))
    values = {int(start * 2.0**power) for power in range(-10, 11)}
    values |= set(map(int, re.findall(r"\d+", reason)))
    between = (value for value in values if low < value < high)
    return [str(value) for value in sorted(between, key=lambda value: abs(value - start))]

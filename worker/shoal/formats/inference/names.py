"""What a field's name says of it.

Names decide where they can, because every partition sees the same names. A word that also names
measurements counts only as the whole name, or only for whole numbers, or is left to the values.
"""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+")
# Avro's and MongoDB's JSON, DynamoDB and OpenTelemetry wrap a value in its type.
_TYPE_WRAPPER = re.compile(r"(\.(int|long|float|double|string|N|S|\$\w+|[a-z]*Value))+$")
_ENTITY = (
    "account|batch|card|client|customer|device|employee|host|invoice|item|lot|machine|member|"
    "node|order|part|patient|product|receipt|room|session|shop|station|stock|store|ticket|"
    "transaction|unit|user|vehicle"
)
_END = "src|dst|source|dest|destination|local|remote|server|client|peer|s|d"
_ANY = "(.* )?"

_ROLES = {
    "a row index": r"|row (no|num|number|index)|unnamed \d+|index level \d+",
    "an id": rf"{_ANY}(id|ids|uuid|guid|version)|key|pk|partition|serial( no| number)?|"
    r"firmware|fw|hw|revision",
    "a time": r"time|date ?time|epoch|(event|unix) time|"
    rf"{_ANY}((timestamp|ts|epoch|up ?time|unix)( (s|ms|us|ns|millis|nano|utc))?|\w+ed at|date)",
}
_ROLES_OF_WHOLE_NUMBERS = {
    "a row index": r"index|idx|row",
    "an id": rf"id .*|{_ANY}([gptux]id|key)|({_ENTITY})|{_ANY}({_ENTITY}|sensor|flow|tx) ?id",
    "a counter": rf"offset|counter|{_ANY}((seq|sequence)( ?(no|num|number))?|f ?cnt|lsn)",
    "a code": rf"{_ANY}({_ENTITY}) ?(no|nr|num|number|code)|label|class|category|"
    rf"{_ANY}(code|type|zip|zipcode|postcode|sku|ean|upc|isbn|phone|imei|imsi|mmsi|crc|checksum)|"
    rf"{_ANY}(proto|protocol|tos|dscp|flags|mask|asn|vlan|ip|addr|address|mac|ifindex|snmp)|"
    rf"port|{_ANY}({_END}|transport|tcp|udp|f) ?port|{_ANY}(src|dst) as",
}
_VECTOR = re.compile(r"(.* )?(embeddings?|vectors?)( .*)?|(.* )?(emb|vec|features|encoding)")
_METADATA = re.compile(
    r"(.*\.)?(__\w+|[_@]?(meta|metadata|headers|tags|labels)\..*)", re.IGNORECASE
)


def role_by_name(path: str, is_whole: bool) -> str | None:
    """
    >>> role_by_name("device.sensorId", True), role_by_name("InvoiceNo", True)
    ('an id', 'a code')
    >>> role_by_name("humid", True), role_by_name("offset", False), role_by_name("rpm_port", True)
    (None, None, None)
    """
    name = name_of(path)
    for roles in (_ROLES, _ROLES_OF_WHOLE_NUMBERS) if is_whole else (_ROLES,):
        for role, pattern in roles.items():
            if re.fullmatch(pattern, name):
                return role
    # Zeek's `id.orig_p` is a part of the connection's id.
    return "an id" if is_whole and path.startswith("id.") else None


def is_vector_name(path: str, *, and_no_more: bool = False) -> bool:
    """`and_no_more` rules out a name that says what the vector is of.

    >>> is_vector_name("embeddings.0.values"), is_vector_name("wind_vector", and_no_more=True)
    (True, False)
    """
    if and_no_more and re.fullmatch(r"(?!features? ).+ (vec|vector)", name_of(path)):
        return False
    return bool(_VECTOR.fullmatch(" ".join(words(path))))


def is_metadata(path: str) -> bool:
    return bool(_METADATA.fullmatch(path))


@lru_cache(maxsize=1024)
def name_of(path: str) -> str:
    """The words of a path's last key, in lower case."""
    return " ".join(words(_TYPE_WRAPPER.sub("", path[-200:]).rpartition(".")[2]))


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[-100:])]

"""A YAML file as dotted keys and their values."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import yaml

from shoal.config.secrets import is_secret, printable_key
from shoal.errors import SettingsError

Value = str | list[str] | None

FEATURES = "clustering.features"

_MAX_BYTES = 1 << 20
_MAX_DEPTH = 8
_MERGE = "tag:yaml.org,2002:merge"


def read_yaml(path: Path) -> dict[str, Value]:
    """Values stay as they were typed, so that a password `0123` or a topic `no` is not changed."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    if len(data) > _MAX_BYTES:
        raise SettingsError(f"{path}: is over 1 MiB, too large for a settings file")
    return parse_yaml(data, str(path))


def parse_yaml(data: bytes | str, source: str, above: tuple[str, ...] = ()) -> dict[str, Value]:
    """The keys of a mapping that stands under `above`. Messages name it as `source`."""
    root = _compose(data, source)
    if root is None or _is_null(root):
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise SettingsError(f"{source}: must hold settings as `key: value`, one a line")
    values: dict[str, Value] = {}
    for key, node in _leaves(root, above, source):
        where = f"{source}, line {node.start_mark.line + 1}: {printable_key(key)}"
        if key in values:
            raise SettingsError(f"{where}: is set twice")
        if isinstance(node, yaml.ScalarNode):
            values[key] = None if _is_null(node) else node.value
        elif all(isinstance(item, yaml.ScalarNode) for item in node.value):
            values[key] = [item.value for item in node.value]
        else:
            raise SettingsError(f"{where}: must be a single value or a list of them")
    return values


def _compose(data: bytes | str, source: str) -> yaml.Node | None:
    try:
        root: yaml.Node | None = yaml.compose(data, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        # PyYAML quotes the offending text, which may be a secret.
        problem = re.sub(r" ?['\"].*['\"]", "", error.problem or "")
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SettingsError(
            f"{source}, line {line}: not valid YAML ({problem}). Indent with spaces, not tabs, "
            "and quote values that hold special characters"
        ) from None
    except yaml.YAMLError:
        raise SettingsError(f"{source}: is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise SettingsError(f"{source}: is nested too deeply") from None
    return root


def _leaves(
    mapping: yaml.MappingNode, above: tuple[str, ...], source: str
) -> Iterator[tuple[str, yaml.Node]]:
    for name, node in _entries(mapping, source):
        path = (*above, name)
        if isinstance(node, yaml.MappingNode) and len(path) < _MAX_DEPTH:
            yield from _leaves(node, path, source)
        elif ".".join(above) == FEATURES and path[-1].endswith(".kind"):
            yield ".".join((*path, "kind")), node  # the whole key is a field's name
        else:
            yield ".".join(path), node


def _entries(mapping: yaml.MappingNode, source: str, depth: int = 0) -> list[tuple[str, yaml.Node]]:
    """Its own entries win over those that `<<` brings in, and of those the earlier win."""
    _refuse_split_secret(mapping, source)
    entries = [(_name(key), node) for key, node in mapping.value if key.tag != _MERGE]
    for key, node in (pair for pair in mapping.value if pair[0].tag == _MERGE):
        for base in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(base, yaml.MappingNode) or depth >= _MAX_DEPTH:
                where = f"{source}, line {key.start_mark.line + 1}"
                raise SettingsError(f"{where}: << must refer to other mappings")
            taken = {name for name, _ in entries}
            entries += [each for each in _entries(base, source, depth + 1) if each[0] not in taken]
    return entries


def _refuse_split_secret(mapping: yaml.MappingNode, source: str) -> None:
    """Between braces a comma ends a value, so the rest of a password would pass for a key."""
    for (key, value), (after, its_value) in pairwise(mapping.value if mapping.flow_style else []):
        is_bare = isinstance(value, yaml.ScalarNode) and not value.style
        may_be_secret = is_secret(f".{_name(key)}") or "://" in value.value
        is_joined = after.start_mark.index == value.end_mark.index + 1 and "." not in _name(after)
        if is_bare and may_be_secret and (is_joined or its_value.value == ""):
            where = f"{source}, line {key.start_mark.line + 1}: {printable_key(_name(key))}"
            raise SettingsError(f"{where}: its value ends at a comma; put it in quotes")


def _name(key: yaml.Node) -> str:
    return key.value if isinstance(key, yaml.ScalarNode) else "?"


def _is_null(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"

"""A YAML file as dotted keys and their values."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from shoal.errors import SettingsError

Value = str | list[str] | None

FEATURES = "clustering.features"

_MAX_BYTES = 1 << 20
_MAX_DEPTH = 8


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
    for key, node in _leaves(root, above):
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


def printable_key(key: str) -> str:
    """Cut a key where it stops looking like one: after a typing slip, the rest may be a secret."""
    return re.split(r"[^\w.-]", key)[0]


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


def _leaves(mapping: yaml.MappingNode, above: tuple[str, ...]) -> Iterator[tuple[str, yaml.Node]]:
    for key, node in mapping.value:
        path = (*above, key.value if isinstance(key, yaml.ScalarNode) else "?")
        if isinstance(node, yaml.MappingNode) and len(path) < _MAX_DEPTH:
            yield from _leaves(node, path)
        elif ".".join(above) == FEATURES and path[-1].endswith(".kind"):
            yield ".".join((*path, "kind")), node  # the whole key is a field's name
        else:
            yield ".".join(path), node


def _is_null(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"

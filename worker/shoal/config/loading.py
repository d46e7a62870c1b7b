"""Settings from a file, then the environment, then `--set`. The later wins."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from shoal.config.settings import Settings
from shoal.config.yaml_file import Value, printable_key, read_yaml
from shoal.errors import SettingsError

_CLIENT_SECTIONS = ("kafka", "input.registry")


def load_settings(file: Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    """Raises `SettingsError`, which names the key and never shows a value."""
    values = read_yaml(file) if file else {}
    values.update(_from_environment(os.environ))
    values.update(map(_from_override, overrides))
    try:
        return Settings.model_validate(_nest(values))
    except ValidationError as error:
        raise SettingsError("; ".join(map(_explain, error.errors()))) from None


def describe_settings(
    model: type[BaseModel] = Settings, prefix: str = ""
) -> Iterator[tuple[str, FieldInfo]]:
    """Every setting under its dotted key."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from describe_settings(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _from_environment(environment: Mapping[str, str]) -> Iterator[tuple[str, Value]]:
    for variable, text in sorted(environment.items()):
        # Kubernetes injects SHOAL_PORT and the like for a service named shoal: none has "__".
        is_setting = variable == "SHOAL_NAME" or re.fullmatch(r"SHOAL_[A-Za-z]+__\w+", variable)
        if not is_setting or not text:
            continue
        key = variable.removeprefix("SHOAL_").lower().replace("__", ".")
        if _client_section(key) and key != "kafka.log_level":
            key = key.replace("_", ".")
        yield key, _parse(key, text)


def _from_override(override: str) -> tuple[str, Value]:
    key, equals, text = override.partition("=")
    if not equals:
        raise SettingsError(f"--set {printable_key(key)}: write it as KEY=VALUE")
    return key.strip(), _parse(key.strip(), text)


def _parse(key: str, text: str) -> Value:
    if _client_section(key):
        return text or None
    return None if text.strip() in ("", "~", "null", "Null", "NULL") else text.strip()


def _client_section(key: str) -> str | None:
    return next((name for name in _CLIENT_SECTIONS if key.startswith(f"{name}.")), None)


def _nest(values: Mapping[str, Value]) -> dict[str, Any]:
    known = dict(describe_settings())
    tree: dict[str, Any] = {}
    for key, value in values.items():
        if key != printable_key(key):
            raise SettingsError(f"{printable_key(key)}: must be followed by a colon and a space")
        if section := _client_section(key):
            if value is None:
                continue
            *parents, leaf = *section.split("."), key.removeprefix(f"{section}.")
        elif key in _CLIENT_SECTIONS or any(name.startswith(f"{key}.") for name in known):
            if value:
                raise SettingsError(f"{key}: is a section; set the keys inside it")
            continue
        elif key in known:
            if value is None and known[key].default == []:
                continue
            *parents, leaf = key.split(".")
        else:
            raise SettingsError(f"{key}: no such setting{_suggestion(key, list(known))}")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = value
    return tree


def _suggestion(key: str, known: list[str]) -> str:
    misplaced = [name for name in known if name.split(".")[-1] == key.lower().split(".")[-1]]
    close = misplaced or difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8)
    return f"; did you mean {close[0]}?" if close else ""


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(part for part in problem["loc"][:2] if isinstance(part, str))
    message: str = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    names_its_key = re.match(r"[\w.]+: ", message)
    return message if names_its_key else f"{key}: {message}"

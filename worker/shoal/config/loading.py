"""Settings from a file, then the environment, then `--set`. The later wins."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from shoal.clustering.settings import Feature, Kind
from shoal.config.secrets import holds_a_secret_setting, is_secret, printable_key
from shoal.config.settings import Settings, split_commas
from shoal.config.yaml_file import FEATURES, Value, parse_yaml, read_yaml
from shoal.errors import SettingsError

_CLIENT_SECTIONS = ("kafka", "input.registry")
_FIELD_SECTIONS = (FEATURES, "input.where")  # their keys are names from the user's records


def load_settings(file: Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    """Raises `SettingsError`, which names the key and never shows a value."""
    values = list(read_yaml(file).items()) if file else []
    values += _from_environment(os.environ)
    for override in overrides:
        values += _from_override(override)
    try:
        return Settings.model_validate(_nest(dict(map(_in_full, values))))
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


def missing_equals(override: str) -> SettingsError:
    """The text is shown only if it starts like a setting, since it may be a stray password."""
    is_key = re.split(r"[.:\s]", override)[0] in Settings.model_fields
    option = f"--set {printable_key(override)}" if is_key else "--set"
    return SettingsError(f"{option}: write it as KEY=VALUE")


def _from_environment(environment: Mapping[str, str]) -> Iterator[tuple[str, Value]]:
    for variable, text in sorted(environment.items()):
        # Kubernetes injects SHOAL_PORT and the like for a service named shoal: none has "__".
        is_setting = variable == "SHOAL_NAME" or re.fullmatch(r"SHOAL_[A-Za-z]+__.+", variable)
        if not is_setting or not text:
            continue
        parts = variable.removeprefix("SHOAL_").split("__")
        key = ".".join(parts).lower()
        if _section(key, _CLIENT_SECTIONS) and key != "kafka.log_level":
            key = key.replace("_", ".")
        elif section := _section(key, _FIELD_SECTIONS):
            name = (part.lower() if part.isupper() else part for part in parts[2:])
            key = ".".join([section, *name])
        yield from _parse(key, text).items()


def _from_override(override: str) -> Iterable[tuple[str, Value]]:
    key, equals, text = override.partition("=")
    if not equals:
        raise missing_equals(key)
    return _parse(key.strip(), text).items()


def _parse(key: str, text: str) -> dict[str, Value]:
    if _section(key, _CLIENT_SECTIONS):
        return {key: text or None}
    text = text.strip()
    if _section(f"{key}.", _FIELD_SECTIONS) and text.startswith("{"):
        return parse_yaml(text, key, (key,))
    return {key: None if text in ("", "~", "null", "Null", "NULL") else text}


def _section(key: str, sections: tuple[str, ...]) -> str | None:
    return next((name for name in sections if key.startswith(f"{name}.")), None)


def _in_full(setting: tuple[str, Value]) -> tuple[str, Value]:
    """Spell `bytes: log` as `bytes.kind: log`, so that sources override each other by key."""
    key, value = setting
    if not _section(key, (FEATURES,)):
        return setting
    name, _, option = key.removeprefix(f"{FEATURES}.").rpartition(".")
    # `parcel.weight: log` can only be the kind of a field with that name.
    if (
        name
        and option in Feature.model_fields
        and (option == "kind" or value not in get_args(Kind))
    ):
        return key, cast(Value, split_commas(value)) if option == "missing" else value
    return f"{key}.kind", value


def _nest(values: Mapping[str, Value]) -> dict[str, Any]:
    known = dict(describe_settings())
    tree: dict[str, Any] = {}
    for key, value in values.items():
        if key != printable_key(key) and not _section(key, _FIELD_SECTIONS):
            raise SettingsError(f"{printable_key(key)}: must be followed by a colon and a space")
        is_shown = _section(key, _CLIENT_SECTIONS) and not is_secret(key)  # in a client's errors
        if is_shown and holds_a_secret_setting(str(value)):
            raise SettingsError(f"{key}: another setting has run into its value; check the colons")
        if section := _section(key, _CLIENT_SECTIONS + _FIELD_SECTIONS):
            if value is None:
                continue
            inner = key.removeprefix(f"{section}.").rsplit(".", 1 if section == FEATURES else 0)
            *parents, leaf = *section.split("."), *inner
        elif key in _CLIENT_SECTIONS + _FIELD_SECTIONS or any(
            name.startswith(f"{key}.") for name in known
        ):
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
    parts = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(parts if ".".join(parts[:2]) == FEATURES else parts[:2])
    message: str = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    names_its_key = re.match(r"[\w.]+: ", message)
    return message if names_its_key else f"{key}: {message}"

"""Schemas from a Schema Registry, through confluent-kafka's client."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from shoal.config import InputSettings, Settings
from shoal.errors import RegistryUnavailableError, SettingsError
from shoal.formats.decoders.registered import Schema

# Each format has a module in confluent_kafka.schema_registry, and an extra of shoal.
_SUPPORT = {
    "avro": ("avro", "avro"),
    "protobuf": ("protobuf", "protobuf"),
    "json": ("json_schema", "json-schema"),
}
# The worker retries by itself, and must not be held up meanwhile.
_DEFAULTS = {"timeout": 5.0, "max.retries": 0}
_NUMERIC_OPTIONS = ("timeout", "max.retries", "cache.capacity", ".ms", ".sec")
_NO_SUCH_SUBJECT, _NO_SUCH_SCHEMA = 40401, 40403
_HINTS = {
    401: "; check the credentials in input.registry",
    403: "; the credentials in input.registry lack a permission",
    404: "; check input.registry.url",
}


def open_registry(settings: Settings) -> "SchemaRegistry | None":
    """The registry that reading the input needs, if any. This does not connect yet."""
    needs_one = settings.input.format in ("avro", "protobuf")
    return SchemaRegistry(settings.input) if needs_one else None


class SchemaRegistry:
    def __init__(self, settings: InputSettings) -> None:
        module, extra = _SUPPORT[settings.format]
        try:  # For Protobuf, the import also registers the well-known types.
            import_module(f"confluent_kafka.schema_registry.{module}")
        except ImportError:
            raise SettingsError(
                f"input.format: {settings.format} with a registry needs an extra; "
                f"in shoal's folder, run: pip install '.[{extra}]'"
            ) from None
        self._client = _new_client(settings.registry)
        self._schemas: dict[int, Schema] = {}
        # Protobuf schemas come as descriptors, so that no compiler is needed.
        self._encoding = "serialized" if settings.format == "protobuf" else None

    def schema(self, schema_id: int) -> Schema | None:
        if schema_id not in self._schemas:
            with _answer(absent=_NO_SUCH_SCHEMA):
                found = self._client.get_schema(schema_id, fmt=self._encoding)
                self._schemas[schema_id] = self._resolve(found)
        return self._schemas.get(schema_id)

    def latest_id(self, subject: str) -> int | None:
        with _answer(absent=_NO_SUCH_SUBJECT):
            return int(self._client.get_latest_version(subject, self._encoding).schema_id)
        return None

    def register(self, subject: str, schema: Schema) -> int:
        from confluent_kafka.schema_registry import Schema as Entry

        with _answer():
            entry = Entry(schema.text, schema.format.upper())
            return int(self._client.register_schema(subject, entry))

    def _resolve(self, schema: Any) -> Schema:
        references: dict[str, str] = {}

        def visit(user: Any) -> None:
            for use in user.references or []:
                if use.name not in references:
                    used = self._client.get_version(use.subject, use.version, True, self._encoding)
                    visit(used.schema)
                    references[use.name] = used.schema.schema_str

        visit(schema)
        return Schema((schema.schema_type or "avro").lower(), schema.schema_str, references)


def _new_client(options: dict[str, str]) -> Any:
    from confluent_kafka.schema_registry import SchemaRegistryClient

    config: dict[str, object] = dict(_DEFAULTS)
    for key, value in options.items():
        try:
            config[key] = float(value) if key.endswith(_NUMERIC_OPTIONS) else value
        except ValueError:
            raise SettingsError(f"input.registry.{key}: must be a number") from None
    if not all(
        url.strip().startswith(("http://", "https://")) for url in options["url"].split(",")
    ):
        raise SettingsError("input.registry.url: must start with http:// or https://")
    try:
        return SchemaRegistryClient(config)
    except (ValueError, TypeError, OSError) as error:
        message = str(error)
        for value in options.values():
            message = message.replace(value, "***") if len(value) > 3 else message
        raise SettingsError(f"input.registry: {message}") from None


@contextmanager
def _answer(absent: int | None = None) -> Iterator[None]:
    """A schema is absent only if the registry says so. Any other failure is an outage."""
    from confluent_kafka.schema_registry.error import SchemaRegistryError

    try:
        yield
    except SchemaRegistryError as error:
        if absent is None or error.error_code != absent:
            status = error.http_status_code
            raise RegistryUnavailableError(
                f"the Schema Registry answered with HTTP {status}{_HINTS.get(status, '')}"
            ) from None
    except Exception as error:
        # The error's own text may quote a URL with a password in it.
        raise RegistryUnavailableError(
            f"no answer from the Schema Registry at input.registry.url ({type(error).__name__})"
        ) from None

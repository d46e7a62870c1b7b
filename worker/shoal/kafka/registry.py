"""Schemas from a Schema Registry, through confluent-kafka's client."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from shoal.config import InputSettings, Settings
from shoal.errors import RegistryUnavailableError, SettingsError, missing_extra
from shoal.formats.decoders.registered import Schema

# The modules that each format needs, and the extra of shoal that brings them.
_SUPPORT = {
    "avro": ([".avro"], "avro"),
    "protobuf": ([".protobuf", "grpc_tools"], "protobuf"),
    "json": ([".json_schema"], "json-schema"),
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


def open_registry(
    settings: Settings, on_wait: Callable[[], None] = lambda: None
) -> "SchemaRegistry | None":
    """The registry that reading the input needs, if any. This does not connect yet."""
    needs_one = settings.input.format in ("avro", "protobuf")
    return SchemaRegistry(settings.input, on_wait) if needs_one else None


class SchemaRegistry:
    """`on_wait` is called before a schema is fetched, which can take until the timeout."""

    def __init__(self, settings: InputSettings, on_wait: Callable[[], None] = lambda: None) -> None:
        modules, extra = _SUPPORT[settings.format]
        try:  # For Protobuf, the import also registers Confluent's own types.
            for module in modules:
                import_module(module, "confluent_kafka.schema_registry")
        except ImportError:
            raise missing_extra(f"input.format: {settings.format} with a registry", extra) from None
        self._client = _new_client(settings.registry)
        self._subject = settings.topic and f"{settings.topic}-value"
        self._on_wait = on_wait
        self._schemas: dict[int, Schema] = {}

    def schema(self, schema_id: int) -> Schema | None:
        if schema_id not in self._schemas:
            self._on_wait()
            with _answer(absent=_NO_SUCH_SCHEMA):
                self._schemas[schema_id] = self._resolve(self._fetch(schema_id))
        return self._schemas.get(schema_id)

    def latest_id(self, subject: str) -> int | None:
        with _answer(absent=_NO_SUCH_SUBJECT):
            return int(self._client.get_latest_version(subject).schema_id)
        return None

    def register(self, subject: str, schema: Schema) -> int:
        from confluent_kafka.schema_registry import Schema as Entry

        with _answer():
            entry = Entry(schema.text, schema.format.upper())
            return int(self._client.register_schema(subject, entry))

    def _fetch(self, schema_id: int) -> Any:
        """The topic's subject leads the registry to the right context, where ids can repeat."""
        from confluent_kafka.schema_registry.error import SchemaRegistryError

        try:
            return self._client.get_schema(schema_id, self._subject)
        except SchemaRegistryError as error:
            if not self._subject or error.http_status_code not in (403, 404):
                raise
        return self._client.get_schema(schema_id)  # The producer may name subjects by record.

    def _resolve(self, schema: Any) -> Schema:
        references: dict[str, str] = {}

        def visit(user: Any) -> None:
            for use in user.references or []:
                if use.name not in references:
                    used = self._client.get_version(use.subject, use.version, True)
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

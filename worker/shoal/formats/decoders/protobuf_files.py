"""A Protobuf schema and all that it imports, as file descriptors.

Registries hold text, and not all of them can give a descriptor for it, so protoc compiles it here.
"""

import base64
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from shoal.errors import ShoalError
from shoal.formats.decoders.registered import Schema

_NAME = "record.shoal"
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
_IMPORT = re.compile(r"""\bimport\s+(?:\w+\s+)?["']([^"']+)["']""")
# Confluent's registry spells out the entry of a map, with an option that protoc refuses.
# Another option, which means nothing to a reader, stands in for it.
_MAP_ENTRY = re.compile(r"\boption\s+map_entry\b")
_STAND_IN = "no_standard_descriptor_accessor"


def files_of(schema: Schema) -> list[Any]:
    """Each file comes after those that it imports. Raises `ValueError` or `DecodeError`."""
    files: dict[str, Any] = {}
    for name, text in [*schema.references.items(), (_NAME, schema.text)]:
        if _BASE64.fullmatch(text):  # Python's serializer registers a descriptor.
            file = FileDescriptorProto.FromString(base64.b64decode(text))
            _add_built_in(files, file.dependency)
        else:
            _add_built_in(files, _IMPORT.findall(text))
            imports = FileDescriptorSet(file=files.values()).SerializeToString()
            file = FileDescriptorSet.FromString(_protoc(text, imports)).file[0]
            _restore_maps(file.message_type)
        file.name = name
        files.setdefault(name, file)
    return list(files.values())


def _add_built_in(files: dict[str, Any], names: Iterable[str]) -> None:
    """A registry lists neither Google's common types nor Confluent's among the references."""
    for name in names:
        if found := re.fullmatch(r"(google/(?:protobuf|type)/\w+)\.proto", name):
            with suppress(ImportError):  # Importing a file's module registers the file.
                import_module(f"{found[1].replace('/', '.')}_pb2")
        with suppress(KeyError):  # The compiler, or the pool, names a file that stays missing.
            if name not in files:
                known = descriptor_pool.Default().FindFileByName(name)
                _add_built_in(files, [each.name for each in known.dependencies])
                files[name] = FileDescriptorProto.FromString(known.serialized_pb)


@lru_cache(maxsize=256)
def _protoc(text: str, imports: bytes) -> bytes:
    with TemporaryDirectory() as folder:
        Path(folder, _NAME).write_text(_MAP_ENTRY.sub(f"option {_STAND_IN}", text), "utf-8")
        Path(folder, "imports").write_bytes(imports)
        options = ["-I.", "--descriptor_set_in=imports", "--descriptor_set_out=compiled", _NAME]
        done = subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", *options],
            cwd=folder,
            capture_output=True,
            start_new_session=True,  # Ctrl-C must not make a good schema look bad.
        )
        if not done.returncode:
            return Path(folder, "compiled").read_bytes()
    said = done.stderr.decode(errors="replace").strip()
    if problems := re.findall(rf"^{_NAME}:(?!.*warning:)(.*)", said, re.MULTILINE):
        raise ValueError(problems[0].strip())
    raise ShoalError(f"cannot run protoc (exit code {done.returncode}): {said[-300:]}")


def _restore_maps(messages: Any) -> None:
    # A record names its message by position, and Java's serializer counts only those in the text.
    messages.sort(key=lambda message: message.options.map_entry)
    for message in messages:
        if getattr(message.options, _STAND_IN):
            message.options.map_entry = True
        _restore_maps(message.nested_type)

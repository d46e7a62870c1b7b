"""Tell a file's type by its first bytes, so that standard input and any file name will do."""

import codecs
import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from shoal.errors import InputError, SettingsError
from shoal.formats.files.block import FileOptions, Rows

STANDARD_INPUT = Path("-")


@contextmanager
def open_rows(path: Path, options: FileOptions) -> Iterator[Rows]:
    """An `InputError` raised inside gets the file's name in front."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    try:
        with _plain_file(path, options.encoding) as plain:
            yield _rows_of(plain, options)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@contextmanager
def _plain_file(path: Path, encoding: str | None) -> Iterator[Path]:
    """A file is read more than once, so a pipe, gzip or another encoding goes to disk first."""
    if path != STANDARD_INPUT and path.is_file() and path.suffix != ".gz" and not encoding:
        yield path
        return
    with ExitStack() as stack:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shoal-")), "rows")
        source: Any = sys.stdin.buffer
        if path != STANDARD_INPUT:
            opener: Any = gzip.open if path.suffix == ".gz" else open
            source = stack.enter_context(opener(path, "rb"))
        try:
            "".encode(
                encoding or "utf-8"
            )  # This refuses a codec such as hex, which is not for text.
            with copy.open("wb") as target:
                recoded = codecs.EncodedFile(source, "utf-8", encoding) if encoding else source
                shutil.copyfileobj(recoded, target)
        except LookupError:
            raise SettingsError(f"--encoding: {encoding} is not a known encoding") from None
        except UnicodeError:
            raise InputError(f"is not {encoding} text") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"is not a whole gzip file: {error}") from None
        yield copy


def _rows_of(path: Path, options: FileOptions) -> Rows:
    from shoal.formats.files.json_lines import is_json, json_rows

    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"\x93NUMPY"):
        from shoal.formats.files.npy import npy_rows

        return npy_rows(path)
    if start.startswith(b"PAR1") and b"\x15" in start:
        from shoal.formats.files.parquet import parquet_rows

        return parquet_rows(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError("is a workbook or an archive; save the data as CSV, or unpack it")
    if 10 * start.count(b"\0") > len(start):  # A logger's text may hold a stray one.
        raise InputError("is not UTF-8 text; if it is UTF-16, pass --encoding utf-16")
    if is_json(start):
        return json_rows(path)
    from shoal.formats.files.csv import csv_rows

    return csv_rows(path, options)

"""The disk cache of compiled code.

numba stamps a cached function with its own file alone, and so serves old code after an edit to a
function that it calls. Here the stamp covers the file and all that it imports from the core, and
nothing else: editing the grouping does not recompile the loop.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config

_CORE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from shoal\.clustering([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _imports(file: Path) -> list[Path]:
    files = []
    for module, names in _IMPORT.findall(file.read_bytes()):
        path = _CORE.joinpath(*module.decode().split("."))
        submodules = [path / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
        files += [path.with_suffix(".py"), path / "__init__.py", *submodules * path.is_dir()]
    return [file for file in files if file.is_file()]


def sources(file: Path) -> set[Path]:
    """The file, and all the files of the core that it imports, however indirectly."""
    found, pending = {file}, [file]
    while pending:
        new = set(_imports(pending.pop())) - found
        found |= new
        pending += new
    return found


@cache
def _folder(file: Path) -> Path:
    stamp = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources(file))))
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("NUMBA_CACHE_DIR") or home, "shoal", stamp.hexdigest()[:16])


class Locator(caching.UserWideCacheLocator):
    """A folder for each version of the sources. It need not be writable, as in a container."""

    def __init__(self, py_func: Any, py_file: str) -> None:
        super().__init__(py_func, py_file)  # type: ignore[no-untyped-call]
        self.folder = _folder(Path(py_file))

    def get_cache_path(self) -> str:
        return str(self.folder)

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file)


def enable(dispatcher: Any) -> None:
    """Cache a numba function, if the folder exists or can be made."""
    folder = _folder(Path(dispatcher.py_func.__code__.co_filename))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.R_OK | os.X_OK):
        return
    settings: Any = config
    usual, settings.CACHE_LOCATOR_CLASSES = settings.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        dispatcher.enable_caching()
    finally:
        settings.CACHE_LOCATOR_CLASSES = usual
    dispatcher.compile = _despite_a_failed_save(dispatcher.compile)


def awaits(module_file: str) -> bool:
    """Whether the cache has nothing of that module's yet, and can take it."""
    folder = _folder(Path(module_file))
    return os.access(folder, os.W_OK) and not any(folder.iterdir())


def _despite_a_failed_save(compile: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def attempt(signature: Any) -> Any:
        try:
            return compile(signature)
        except OSError:  # The code is compiled by then, and a second call only looks it up.
            return compile(signature)

    return attempt

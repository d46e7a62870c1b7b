"""The one page that both `shoal view` and a report show, assembled from the files in `static/`."""

import base64
import hashlib
import html
from importlib.resources import files
from string import Template

import msgspec

from shoal.view.scene import Scene
from shoal.view.store import SnapshotStore
from shoal.view.text import printable

_SCRIPTS = ("common.js", "map.js", "shares.js", "panels.js", "app.js")


class PageState(msgspec.Struct, frozen=True):
    """A report holds the scene of every source. A live page asks for one at a time."""

    sources: list[str]
    scenes: dict[str, Scene | None]
    notice: str | None = None


def live_state(store: SnapshotStore, wanted: str | None) -> PageState:
    """The scene of the wanted source, or else of the first that has learned anything."""
    snapshots = store.snapshots()
    if wanted is not None and wanted in snapshots:
        shown = [wanted]
    else:
        shown = sorted(snapshots, key=lambda name: snapshots[name].vectors == 0)[:1]
    return PageState(list(snapshots), {name: store.scene(name) for name in shown}, store.notice)


def render_page(title: str, state: PageState | None) -> bytes:
    """Without a state, the page polls its server for one."""
    script = "\n".join(_read(name) for name in _SCRIPTS)
    style = _read("style.css")
    page = Template(_read("page.html")).substitute(
        title=html.escape(printable(title)),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        # Nothing in a script element is escaped, so users' text must not be able to close it.
        state=msgspec.json.encode(state).decode().replace("<", "\\u003c"),
    )
    return page.encode()


def _read(name: str) -> str:
    return (files("shoal.view") / "static" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    """Names an inline script or style in the page's content security policy."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()

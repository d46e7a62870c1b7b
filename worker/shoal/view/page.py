"""The one page that both `shoal view` and a report show, assembled from the files in `static/`."""

import base64
import hashlib
import html
from importlib.resources import files
from string import Template

import msgspec

from shoal.view.text import printable

_SCRIPTS = (
    *("elements", "formats", "address", "ids", "gestures", "map", "chart"),
    *("records", "detail", "lists", "header", "app"),
)


def render_page(title: str, state: msgspec.Struct | None) -> bytes:
    """Without the state of a report, the page polls its server for one."""
    script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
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

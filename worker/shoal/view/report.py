"""The view of a file, as one self-contained HTML page."""

from pathlib import Path

from msgspec import Struct

from shoal.view.groups import GroupList
from shoal.view.page import render_page
from shoal.view.scene import Scene

MOST_GROUPS = 100


class Note(Struct, frozen=True):
    """Something to know about how the file was read. A `warning` stands above the picture."""

    text: str
    items: list[str] = []
    warning: bool = False


class Report(Struct, frozen=True):
    """With `groups`, there is a scene for each of its rows, and otherwise just one."""

    scenes: list[Scene]
    notes: list[Note] = []
    groups: GroupList | None = None


def write_report(path: Path, report: Report, title: str) -> None:
    path.write_bytes(render_page(title, report))

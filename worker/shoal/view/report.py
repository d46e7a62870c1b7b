"""The view as one self-contained HTML file."""

from pathlib import Path

from shoal.view.page import PageState, render_page
from shoal.view.store import SnapshotStore


def write_report(path: Path, store: SnapshotStore, title: str) -> None:
    """Each source's last snapshot is drawn, and its earlier ones give the shares over time."""
    scenes = {source: store.scene(source) for source in store.snapshots()}
    path.write_bytes(render_page(title, PageState(list(scenes), scenes)))

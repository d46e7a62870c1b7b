"""The view as one self-contained HTML file."""

from pathlib import Path

from shoal.view.board import Board
from shoal.view.page import PageState, render_page


def write_report(path: Path, board: Board, title: str) -> None:
    """Each source's last snapshot is drawn, and its earlier ones give the shares over time."""
    scenes = {source: board.scene(source) for source in board.snapshots()}
    path.write_bytes(render_page(title, PageState(list(scenes), scenes)))

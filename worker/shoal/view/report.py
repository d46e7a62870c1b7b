"""The view as one self-contained HTML file."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from shoal.formats.messages import Event, Snapshot
from shoal.view.board import Board, Update
from shoal.view.page import PageState, render_page


def write_report(
    path: Path, snapshots: Iterable[Snapshot], events: Iterable[Event], title: str
) -> None:
    """The last snapshot is drawn, and the earlier ones give the shares over time."""
    board = Board()
    for update in chain[Update](snapshots, events):
        board.add(update)
    write_board(path, board, title)


def write_board(path: Path, board: Board, title: str) -> None:
    """For a caller that adds snapshots to a board as they come, and so need not keep them."""
    scenes = {source: board.scene(source) for source in board.snapshots()}
    path.write_bytes(render_page(title, PageState(list(scenes), scenes)))

"""One way to time shoal's library and its peers."""

import time

ROUNDS = 3


def rate(start, rows, *, batch=1000, budget=0.4):
    """Vectors per CPU-second, in the best round.

    `start()` makes a model and returns what takes a batch. A round ends with the rows, or after
    `budget` seconds.
    """
    start()(rows[:batch])
    return max(_round(start(), rows, batch, budget) for _ in range(ROUNDS))


def seconds(action):
    """CPU-seconds of the best call."""
    return min(_seconds(action) for _ in range(ROUNDS))


def _round(take, rows, batch, budget):
    began, deadline = time.process_time(), time.monotonic() + budget
    for at in range(0, len(rows), batch):
        take(rows[at : at + batch])
        if time.monotonic() > deadline:
            break
    return min(at + batch, len(rows)) / (time.process_time() - began)


def _seconds(action):
    began = time.process_time()
    action()
    return time.process_time() - began

"""Whether a picture is live, and if it is not, why."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from shoal.monitoring.activity import Activity
from shoal.view.text import counted, duration

_FRESH_SECONDS, _FRESH_INTERVALS = 10.0, 3
_STUCK_SECONDS = 30.0  # A rebalance or a restore may take nearly this long.


class Status(Struct, frozen=True):
    """`text` gives the age of the picture, and `detail` the reason for it."""

    kind: Literal["live", "quiet", "delayed", "stopped", "unknown"]
    text: str
    detail: str = ""


class Pulse:
    """Judges snapshots by what Kafka says of the workers, who commit every `interval` seconds."""

    def __init__(self, interval: float = 0.0) -> None:
        self.outage: str | None = None
        self._fresh_for = max(_FRESH_SECONDS, _FRESH_INTERVALS * interval)
        self._activity = Activity()
        self._waiting_since: dict[int, float] = {}

    def note(self, activity: Activity, now: float) -> None:
        before, committed = self._activity.committed or {}, activity.committed
        self._waiting_since = {
            p: self._waiting_since.get(p, now) if committed.get(p) == before.get(p) else now
            for p, end in (activity.ends or {}).items()
            if committed is not None and end > committed.get(p, 0)
        }
        self._activity = activity

    def status(
        self,
        covered: Mapping[int, int],
        published: float,
        now: float,
        *,
        merged: bool = False,
        others_published: float | None = None,
    ) -> Status:
        """`covered` holds the offsets that the snapshots have reached, by partition.

        For a group, `others_published` is when any group of its partition last had a snapshot.
        """
        age = now - published
        has_worker, has_merge, committed, ends = self._activity
        updated = f"updated {duration(age)} ago"
        stuck = now - min((self._waiting_since.get(p, now) for p in covered), default=now)
        waiting = sum(max((ends or {}).get(p, 0) - offset, 0) for p, offset in covered.items())
        behind = f" About {counted(waiting, 'newer record')} wait." if waiting > 1 else ""
        if self.outage:
            return Status("stopped", f"not live, {updated}", self.outage)
        if has_worker is False:
            return Status("stopped", f"worker stopped, {updated}", f"No worker is running.{behind}")
        if merged and has_merge is False:
            detail = "The merge is not running. Each partition's own clusters may be newer."
            return Status("stopped", f"merge stopped, {updated}", detail)
        if age <= self._fresh_for:
            return Status("live", f"live, {updated}")
        if others_published is not None and now - others_published <= self._fresh_for:
            detail = "The worker runs, and has published only other groups since."
            return Status("quiet", f"quiet group, {updated}", detail)
        if stuck > max(_STUCK_SECONDS, self._fresh_for):
            detail = f"A worker has committed nothing for {duration(stuck)}.{behind}"
            return Status("stopped", f"worker stuck, {updated}", detail)
        if has_worker is None or committed is None or ends is None:
            detail = "The topic is quiet or the worker has stopped. Kafka does not say which."
            return Status("unknown", f"no news, {updated}", detail)
        if any(committed.get(p, 0) > offset for p, offset in covered.items()):
            detail = "Snapshots are spaced out when they are large, or when records are few."
            return Status("delayed", f"worker learning, snapshot due, {updated}", detail)
        if waiting:
            return Status("delayed", f"records wait, {updated}", "The worker has yet to read them.")
        return Status("quiet", f"worker ready, quiet topic, {updated}", "It has read every record.")

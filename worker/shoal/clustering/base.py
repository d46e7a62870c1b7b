"""What `Clusterer` and `GroupedClusterer` have in common."""

import threading

from shoal.clustering.model import State
from shoal.clustering.settings import ClusteringSettings


class BaseClusterer:
    """Any thread may call any method, and the calls take turns."""

    def __init__(self, settings: ClusteringSettings) -> None:
        self._state = State(settings)
        self._lock = threading.RLock()

    @property
    def settings(self) -> ClusteringSettings:
        return self._state.settings

    @property
    def dimensions(self) -> int | None:
        """The number of columns, which the first vector sets."""
        return layout.columns if (layout := self._state.layout) else None

    @property
    def next_id(self) -> int:
        return model.next_id if (model := self._state.model) else self._state.first_id

    def start_ids_at(self, first_id: int) -> None:
        """Keep clear of the ids that an earlier model gave out."""
        with self._lock:
            self._state.first_id = max(int(first_id), self.next_id)
            if model := self._state.model:
                model.next_id = self._state.first_id

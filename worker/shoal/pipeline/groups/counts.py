"""The two counts that groups share, which a replay of only some of their rows has to set."""

from shoal import GroupedClusterer


def set_counts(model: GroupedClusterer, *, vectors: int, next_id: int) -> None:
    """Unlike `start_ids_at`, this can go back."""
    model._vectors = vectors
    if model._state.model:
        model._state.model.next_id = next_id
    else:
        model.start_ids_at(next_id)

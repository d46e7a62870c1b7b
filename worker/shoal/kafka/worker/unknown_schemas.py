"""Tells a stray schema id, which is a dead letter, from a run of them, which pauses a partition.

"No such schema" cannot be taken at its word: Karapace says so to a user who lacks a permission.
"""

from collections.abc import Sequence

from confluent_kafka import Message

from shoal.formats.decoders.registered import HEADER_BYTES, NOT_FOUND_CAUSES, Registry, id_in

_RUN = 10  # Fewer records than this in a row are strays, once another kind has followed them.


class UnknownSchemas:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._in_a_row = 0  # at the end of the records taken so far

    def take(self, records: Sequence[Message]) -> tuple[Sequence[Message], str | None]:
        """The records that may be handled now, and why the rest must wait, if there is a rest."""
        values = [record.value() for record in records]
        ids = {header: id_in(header) for header in {v[:HEADER_BYTES] for v in values if v}}
        unknown = {
            h for h, id_ in ids.items() if id_ is not None and not self._registry.schema(id_)
        }
        if not unknown and not self._in_a_row:
            return records, None
        run: list[int] = []
        before = self._in_a_row
        for position, value in enumerate(values):
            if value and value[:HEADER_BYTES] in unknown:
                run.append(position)
                if before + len(run) >= _RUN:
                    break
            elif value is not None:
                run, before = [], 0
        # A lone one at the end does not wait, since a quiet topic may never show what follows it.
        if not run or before + len(run) == 1:
            self._in_a_row = before + len(run)
            return records, None
        self._in_a_row = before
        first = records[run[0]]
        schema_id = ids[(first.value() or b"")[:HEADER_BYTES]]
        return records[: run[0]], (
            f"the registry has no schema for several records in a row (id {schema_id}, at offset "
            f"{first.offset()}): {NOT_FOUND_CAUSES}. To skip them: "
            f"`shoal reset --keep-models --partition {first.partition()} --to OFFSET`"
        )

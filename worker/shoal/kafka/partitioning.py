"""For `shoal check`: whether a topic keeps each group in one partition."""

from collections import defaultdict

from shoal.errors import InputError
from shoal.formats.messages import Assignment
from shoal.formats.shape import listed


class Partitioning:
    """Takes the assignments of a sample."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._partitions: dict[str, set[int]] = defaultdict(set)
        self._keys: dict[str, set[bytes | None]] = defaultdict(set)

    def add(self, assignments: list[tuple[bytes | None, bytes]]) -> None:
        for key, message in assignments:
            assignment = Assignment.from_json(message)
            self._partitions[assignment.group or ""].add(assignment.partition)
            self._keys[assignment.group or ""].add(key)

    def verdict(self) -> str:
        """Raises `InputError` if a group is seen in two partitions."""
        remedy = "Have the producer key each record by its group, and partition by the key"
        for group, partitions in self._partitions.items():
            if len(partitions) > 1:
                where = " and ".join(map(str, sorted(partitions)))
                raise InputError(
                    f"input.group_by: the topic is not partitioned by {self._path}. The group "
                    f"{listed([group])} is in partitions {where}, "
                    f"and would have a model in each. {remedy}"
                )
        found = f"no group is in two partitions, of {len(self._keys)} in the sample"
        if any(None in keys or len(keys) > 1 for keys in self._keys.values()):
            return (
                f"{found}\n    but the keys do not follow {self._path}, so the topic is probably "
                f"not partitioned by it. {remedy}"
            )
        return found

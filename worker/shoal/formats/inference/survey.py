"""Sort the fields of a sample into readings, arrays, and those left out, each with its reason."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from shoal.config import InputSettings
from shoal.formats.inference.bookkeeping import date_parts, device_keys, role_by_values
from shoal.formats.inference.envelopes import in_envelope
from shoal.formats.inference.fields import Field, gather
from shoal.formats.inference.kinds import main_kind
from shoal.formats.inference.names import is_metadata, is_vector_name, role_by_name
from shoal.formats.inference.profile import MOST_ITEMS, Profile
from shoal.formats.paths import ROOT

_RARE = 0.1
STEADY = 0.9  # the share of records in which a list must have its usual length
_SHORTEST_QUOTED_CODE = 5  # digits, as in a postal code


class Survey:
    """`profiles` and `fields` cover the records of the main kind, out of `size` in all.

    `asked_for` are the paths that `clustering.features` puts into the vector.
    """

    def __init__(self, profiles: Sequence[Profile], settings: InputSettings) -> None:
        self.size = len(profiles)
        self.notes: tuple[str, ...] = ()
        self._settings = settings
        self._ignored = {n for n, feature in settings.features.items() if feature.kind == "ignore"}
        self._named_lists = {path for profile in profiles for path in profile.named_lists}
        self._sort(dict(enumerate(profiles)))
        if numeric := [*self.readings, *self.arrays, *self._rare]:
            common = [*self.readings, *self.arrays] or numeric
            common = [field for field in common if not self.is_later_item(field.path)] or common
            places = {place for field in numeric for place in field.places}
            kind = main_kind(common, places, list(self.fields.values()))
            self.notes = (kind.note,) if kind.note else ()
            if len(kind.places) < len(places):
                self._sort({place: profiles[place] for place in kind.places})
        self._leave_out_by_values()

    def is_ignored(self, path: str) -> bool:
        return path in self._ignored or not self._ignored.isdisjoint(_parents(path))

    def lists_around(self, path: str) -> list[str]:
        """The lists of unnamed items that a path goes through, from the outside in."""
        return [
            parent for parent in _parents(path) if parent in self.lengths and _index(path, parent)
        ]

    def is_later_item(self, path: str) -> bool:
        return any(_index(path, above) != "0" for above in self.lists_around(path))

    def in_list_of_records(self, path: str) -> bool:
        """As opposed to a list of parts, such as three phases, which are there every time."""
        return not self._lists_of_records.isdisjoint(self.lists_around(path))

    def last_resort(self) -> list[Field]:
        """Doubtful fields, for records that have no others."""
        reasons = set(self.left_out.values())
        usable = {"in input.keep", "metadata"} | (
            {"a counter"} if reasons == {"a counter"} else set()
        )
        fields = [self.fields[path] for path, why in self.left_out.items() if why in usable]
        return [field for field in fields if not field.why_not_numeric()]

    def _sort(self, profiles: dict[int, Profile]) -> None:
        """By names, types and how often they occur."""
        self.profiles = list(profiles.values())
        fields = gather(profiles.items())
        objects = {parent for path in fields for parent in _parents(path)}  # which may be null
        self.fields = {p: f for p, f in fields.items() if f.places or f.others or p not in objects}
        self.asked_for = [
            name
            for name, feature in self._settings.features.items()
            if feature.kind != "ignore" and (name in self.fields or not name.isdecimal())
        ]
        self.lengths: dict[str, Counter[int]] = defaultdict(Counter)
        for profile in self.profiles:
            for path, length in profile.lists.items():
                self.lengths[path][length] += 1
        self._lists_of_records = self._find_lists_of_records()
        self._envelope = in_envelope(self.fields)
        self.left_out = {
            p: why for p, field in self.fields.items() if (why := self._why_not(field))
        }
        self._rare = [self.fields[p] for p, why in self.left_out.items() if why == "mostly empty"]
        kept = [field for path, field in self.fields.items() if path not in self.left_out]
        self.arrays = [field for field in kept if field.is_array]
        self.readings = [field for field in kept if not field.is_array]

    def _find_lists_of_records(self) -> set[str]:
        """Those whose length varies, or whose items each have a time."""
        found = set()
        for path, lengths in self.lengths.items():
            length, count = lengths.most_common(1)[0]
            if length > MOST_ITEMS or count < STEADY * lengths.total() or (length > 1 and not path):
                found.add(path)
        for path in self.fields:
            is_time = role_by_name(path, True) == "a time" or path.endswith(".t")
            if is_time and (lists := self.lists_around(path)) and _index(path, lists[-1]) != "0":
                found.add(lists[-1])
        return found

    def _why_not(self, field: Field) -> str | None:
        path, settings = field.path, self._settings
        if path == (settings.vector or ROOT) and field.is_array:
            return None
        if self.is_ignored(path):
            return "ignored"
        if path == settings.group_path:
            return "the group"
        if path in self.asked_for:
            return field.why_not_numeric()
        if path == settings.time or path in settings.where:
            return "the event time" if path == settings.time else "in input.where"
        if path == settings.text:
            return "the text"
        if path in self._envelope:
            return "envelope"
        if why := field.why_not_numeric() or role_by_name(path, field.is_whole):
            return why
        if path in settings.keep:
            return "in input.keep"
        if field.is_array and is_vector_name(path):
            return None
        if is_metadata(path):
            return "metadata"
        if not field.is_array and self.in_list_of_records(path):
            return "in a list of records"
        # The names in a list may be data themselves, as the products of an order are.
        least = 0.5 if self._named_lists.intersection(_parents(path)) else _RARE
        return "mostly empty" if len(field.places) < least * len(self.profiles) else None

    def _leave_out_by_values(self) -> None:
        ids = ("text", "an id", "a code", "envelope", "metadata", "in input.keep", "the group")
        sources = [self.fields[path] for path, why in self.left_out.items() if why in ids]
        keys = device_keys([*sources, *(field for field in self.readings if field.is_whole)])
        parts = date_parts(self.readings)
        quotes_readings = any(field.quoted and not field.is_whole for field in self.readings)
        for field in (field for field in self.readings if field.path not in self.asked_for):
            if field.path in parts:
                self.left_out[field.path] = "part of a date"
            elif role := role_by_values(field, keys):
                self.left_out[field.path] = role
            elif not quotes_readings and _is_quoted_code(field):
                self.left_out[field.path] = "a code"
        self.readings = [field for field in self.readings if field.path not in self.left_out]


def _is_quoted_code(field: Field) -> bool:
    lengths = set(map(len, field.quoted))
    return field.is_whole and len(lengths) == 1 and min(lengths) >= _SHORTEST_QUOTED_CODE


def _parents(path: str) -> Iterator[str]:
    yield ROOT
    yield from (path[:at] for at, letter in enumerate(path) if letter == ".")


def _index(path: str, above: str) -> str:
    """The index at which a path goes through the list at `above`, or nothing."""
    key = path[len(above) + 1 if above else 0 :].partition(".")[0]
    return key if key.isdecimal() else ""

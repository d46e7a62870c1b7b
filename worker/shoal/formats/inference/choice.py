"""Choose the vector: one array, or else the numeric fields that are measurements."""

import re
from collections import defaultdict
from collections.abc import Sequence

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.config import InputSettings
from shoal.formats.inference.fields import Field
from shoal.formats.inference.kinds import check_one_quantity
from shoal.formats.inference.names import is_vector_name, name_of
from shoal.formats.inference.profile import Profile
from shoal.formats.inference.result import Inference, with_reasons
from shoal.formats.inference.survey import STEADY, Survey
from shoal.formats.paths import EACH, ROOT
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape, listed

_SMALL_ARRAY = 8  # up to here, an array is a few readings, such as three axes, among the others
_POSITION = re.compile(
    r"(.* )?(position|pos|location|loc|coordinates|coords|gps|geo|lat ?l[no][gn])"
)
_NUMBER_AND_UNIT = re.compile(
    r"[$€£] ?[\d.,]+|[-+]?\d+([ ,]\d[\d.,]*|([.,]\d+)? ?[^\d\s.,:/-][^\d\s]{0,5})"
)


def infer(profiles: Sequence[Profile], settings: InputSettings) -> Inference:
    """Raises `BadRecordError` if the choice is one that only the user can make."""
    if not profiles:
        raise BadRecordError("no_vector", "none of the first records holds a vector")
    survey = Survey(profiles, settings)
    array = None if survey.asked_for else _choose_array(survey, settings)
    return _as_array(array, survey) if array else _as_fields(survey, settings)


def _choose_array(survey: Survey, settings: InputSettings) -> Field | None:
    """The array that is the whole vector, if there is one."""
    doubtful = [] if survey.readings else [f for f in survey.last_resort() if f.is_array]
    arrays = [field for field in survey.arrays or doubtful if not survey.is_later_item(field.path)]
    if given := [field for field in arrays if field.path == (settings.vector or ROOT)]:
        return given[0]
    named = [
        field
        for field in arrays
        if field.width > 1 and is_vector_name(field.path, and_no_more=field.width <= _SMALL_ARRAY)
    ]
    usual = [field for field in arrays if 2 * len(field.arrays) >= len(survey.profiles)]
    steady = [field for field in usual if 2 * field.widths[0][1] >= len(survey.profiles)]
    if fitting := [field for field in steady if field.width == settings.dimensions]:
        return _only([field for field in named if field in fitting] or fitting)
    if settings.dimensions:
        return None

    readings = [field for field in survey.readings if not field.is_constant]
    varying = [field for field in steady if not field.is_constant]
    long = [f for f in varying if f.width > max(_SMALL_ARRAY, 2 * len(readings))]
    if named and (not long or any(field in long for field in named)):
        return _only([field for field in named if field in long] or named)
    if long or (len(varying or steady) == 1 and not readings):
        return _only(long or varying or steady)
    for field in (field for field in usual if field not in steady):
        # Such a list of whole numbers is one of tags or tokens, but fractions were measured.
        outweighs = field.width > max(_SMALL_ARRAY, 2 * len(readings))
        if not field.is_whole and (outweighs or (survey.readings and not readings)):
            detail = (
                f"{listed([field.path])} varies in length; set input.where, dimensions or fields"
            )
            raise BadRecordError("wrong_dimensions", detail)
    return usual[0] if usual and not steady and not survey.readings else None


def _only(arrays: list[Field]) -> Field:
    """APIs may repeat an embedding under another key, or add a copy rounded to whole numbers."""
    arrays = [f for f in arrays if not f.is_whole or not is_vector_name(f.path)] or arrays
    if any(field.arrays != arrays[0].arrays for field in arrays):
        paths = listed([field.path for field in arrays])
        detail = f"several arrays of numbers ({paths}); choose one with input.vector"
        raise BadRecordError("no_vector", detail)
    return arrays[0]


def _as_array(array: Field, survey: Survey) -> Inference:
    (width, count), *rivals = array.widths
    if width > MAX_DIMENSIONS:
        raise BadRecordError("too_large", f"{width} numbers; the limit is {MAX_DIMENSIONS}")
    path = array.path
    if lists := survey.lists_around(path):
        # One request to an embedding API may return several, so every item is a vector.
        above = max(reversed(lists), key=lambda each: max(survey.lengths[each]))
        prefix = f"{above}." if above else ""
        path = prefix + EACH + path.removeprefix(f"{prefix}0")
    left_out = {
        other: survey.left_out.get(other, "not in the array")
        for other in survey.fields
        if other != array.path and not survey.is_later_item(other)
    }
    tied = 2 * len(array.arrays) == survey.size or any(count == n for _, n in rivals)
    return Inference(Shape(width, path), left_out, tied, survey.notes)


def _as_fields(survey: Survey, settings: InputSettings) -> Inference:
    left_out, chosen = dict(survey.left_out), list(survey.readings)
    for array in survey.arrays:
        if why := _why_not_among_fields(array, survey):
            left_out[array.path] = why
        else:
            chosen.append(array)
    _check_nothing_is_missed(chosen, survey)
    chosen = chosen or ([] if survey.asked_for else survey.last_resort())
    if len(chosen) == 1 and not survey.asked_for:
        check_one_quantity(chosen[0], list(survey.fields.values()))

    widths = {field.path: field.width for field in chosen if field.is_array}
    paths = list(dict.fromkeys([*(field.path for field in chosen), *survey.asked_for]))
    fields: list[str] = []
    for path in _in_order(paths, survey.profiles):
        left_out.pop(path, None)
        fields += [f"{path}.{at}" for at in range(widths[path])] if path in widths else [path]
    fields = [path for path in dict.fromkeys(fields) if not survey.is_ignored(path)]
    if not fields:
        detail = f"no measurements, only {with_reasons(left_out)}; set input.fields or input.vector"
        raise BadRecordError("no_vector", detail)
    if len(fields) > MAX_DIMENSIONS:
        raise BadRecordError("too_large", f"over {MAX_DIMENSIONS} numeric fields")
    if settings.dimensions not in (None, len(fields)):
        detail = f"input.dimensions is {settings.dimensions}, but the fields are {listed(fields)}"
        raise BadRecordError("wrong_dimensions", detail)
    return Inference(Shape(len(fields), fields=tuple(fields)), left_out, notes=survey.notes)


def _why_not_among_fields(array: Field, survey: Survey) -> str | None:
    if array.path in survey.asked_for:
        return None
    if array.widths[0][1] < STEADY * len(array.arrays):
        return "a list of varying length"
    if survey.in_list_of_records(array.path):
        return "in a list of records"
    readings = sum(not field.is_constant for field in survey.readings)
    if array.is_constant and readings:
        return "constant"
    name = name_of(array.path)
    is_on_earth = array.width == 2 or (array.width == 3 and not name.endswith(("pos", "position")))
    return "a position" if is_on_earth and readings > 1 and _POSITION.fullmatch(name) else None


def _check_nothing_is_missed(chosen: list[Field], survey: Survey) -> None:
    """Stop if what cannot be read looks more like the measurements than what can."""
    if survey.asked_for:
        return
    found = sum(field.width for field in chosen if not field.is_constant)
    with_units, in_lists = [], defaultdict(list)
    for path, field in survey.fields.items():
        why, texts = survey.left_out.get(path), [str(text) for text in field.others.values()]
        # An embedding's model has a name too, but that is short and does not change.
        is_packed = why == "text" and len(set(texts)) > 1 and min(map(len, texts)) > 20
        is_lost = why == "empty" and name_of(path) in ("embedding", "vector")
        if is_lost or (is_packed and is_vector_name(path)):
            detail = (
                f"{listed([path])} is {why}, not an array, nor 8 or more floats in base64; "
                "to cluster the other fields, set input.fields"
            )
            raise BadRecordError("no_vector", detail)
        if why == "text" and len(set(texts)) > 2 and all(map(_NUMBER_AND_UNIT.fullmatch, texts)):
            with_units.append(path)
        if why == "in a list of records" and not survey.is_later_item(path):
            in_lists[survey.lists_around(path)[0]].append(path)
    if len(with_units) > found:
        detail = (
            f"{listed(with_units)}: numbers in text with a unit or a comma; "
            "send plain numbers, or set input.fields"
        )
        raise BadRecordError("not_a_number", detail)
    for paths in (paths for paths in in_lists.values() if len(paths) > found):
        detail = (
            f"the measurements are in a list of several records ({listed(paths)}); "
            "send each as a record of its own, or name fields in input.fields"
        )
        raise BadRecordError("no_vector", detail)


def _in_order(paths: list[str], profiles: Sequence[Profile]) -> list[str]:
    """The records' own order if they agree on one, else by name, so that partitions agree too."""
    wanted = set(paths)
    orders = [[path for path in profile.values if path in wanted] for profile in profiles]
    fullest = max(orders, key=len, default=[])
    rank = {path: place for place, path in enumerate(fullest)}
    if len(rank) == len(paths) and all(sorted(o, key=rank.__getitem__) == o for o in orders):
        return fullest
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path))

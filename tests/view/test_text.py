import pytest

from shoal.clustering.traits import number
from shoal.view.text import colour, moment, printable


def test_control_characters_are_spelled_out_and_other_scripts_are_kept():
    assert printable("a\x1b[2J\n\u202eb\x9b 温度 é") == r"a\x1b[2J \u202eb\x9b 温度 é"


def test_long_text_is_cut():
    assert printable("x" * 10_000, 5) == "xxxxx…"


def test_a_cut_splits_no_emoji_and_no_accented_letter():
    assert printable("ab👩\u200d👩\u200d👧", 5) == printable("abe\u0301f", 3) == "ab…"


@pytest.mark.parametrize(
    ("value", "beside", "shown"),
    [
        (0.0, 0.0, "0"),
        (0.012345, 0.0, "0.0123"),
        (-1234.5678, 0.0, "-1,235"),
        (999.7, 0.0, "1,000"),
        (1e9 + 0.25, 1e9 + 0.75, "1,000,000,000.25"),
        (1e100, 0.0, "1e+100"),
    ],
)
def test_numbers_have_the_digits_that_tell_them_apart(value, beside, shown):
    assert number(value, beside=beside) == shown


def test_a_wild_timestamp_is_shown_as_a_number():
    assert moment(0) == "1970-01-01T00:00:00Z"
    assert moment(9e15) == "9e+15"


def test_two_hundred_clusters_have_different_colours():
    assert len({colour(id_) for id_ in range(200)}) == 200

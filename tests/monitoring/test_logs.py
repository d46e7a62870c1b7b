from shoal.monitoring.logs import Throttle, ranges


def test_a_throttle_lets_each_kind_through_once():
    throttle = Throttle(60)
    assert [throttle.allows(kind) for kind in "aabab"] == [True, False, True, False, False]


def test_ranges():
    assert ranges([0, 1, 2, 3, 7, 9, 10]) == "0-3, 7, 9-10"

"""The first start of `shoal run`, which compiles, beside that of an earlier release."""

from tests.benchmarks.report import heading, row, short
from tests.rig.releases import environment

RELEASE = "0.2.0"
TARGET = 0.5


def first_start(lab, topic, **variables):
    variables["NUMBA_CACHE_DIR"] = str(lab.folder / lab.new_name())
    return lab.seconds_to_start(topic, lab.new_name(), environment=variables)


def run(lab):
    heading("The first start, by the clock", "seconds", f"{RELEASE}'s", "ratio", "target")
    topic = lab.new_topic()
    lab.seconds_to_start(topic, lab.new_name())  # A new broker is slow to set up its first group.
    ours, old = first_start(lab, topic), first_start(lab, topic, **environment(RELEASE))
    met = "met" if ours / old <= TARGET else "**missed**"
    row(short(ours), short(old), short(ours / old), f"at most {TARGET}, {met}")

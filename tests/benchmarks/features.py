"""`shoal run` with a feature switched on, beside the same without."""

from tests.benchmarks.data import realistic, sentences
from tests.benchmarks.lab import RESTORED, as_json, as_objects
from tests.benchmarks.processes import run_to_end
from tests.benchmarks.report import comparison, heading
from tests.benchmarks.timing import ROUNDS
from tests.benchmarks.worker import COLUMNS, ours
from tests.broker.topics import read, wait_until

WITHOUT = "the same without"
GROUPS = 10_000


def with_models(lab, topic, *settings):
    """Each round reads the topic again with the last one's models, so that none lacks a view."""
    group, used = lab.new_name(), []
    with lab.start("run", topic, group, *settings) as worker:
        worker.wait_for_line(RESTORED)
        lab.wait_for_commit(topic, group, worker)
        if "output.merged=true" in settings:
            wait_until(lambda: read(lab.broker, f"{group}.merged-events"), "a merged view")
    for _ in range(ROUNDS):
        run_to_end("reset", *lab.where(topic, group), "--keep-models", "--to=earliest", "--yes")
        used.append(lab.work(topic, *settings, group=group).cpu_seconds)
    return topic.records / min(used)


def merged(lab):
    for dimensions, distinct, records in ((16, 200_000, 1_000_000), (384, 20_000, 300_000)):
        topic = lab.topic(as_json(realistic(distinct, dimensions)), records)
        rate = with_models(lab, topic, "output.assignments=true", "output.merged=true")
        without = with_models(lab, topic, "output.assignments=true")
        comparison(f"`output.merged`, JSON, {dimensions}, assignments", rate, WITHOUT, without, 0.7)


def text(lab):
    rows = realistic(20_000, 384)
    topic = lab.topic(as_objects(embedding=rows.round(6).tolist(), text=sentences(rows)), 100_000)
    rate = ours(lab, topic, "input.text=text")
    comparison("`input.text`, JSON, 384", rate, WITHOUT, ours(lab, topic), 0.7)


def groups(lab):
    count, records = lab.size(GROUPS), lab.size(1_000_000)
    names = [f"machine-{at % count}" for at in range(records)]
    topic = lab.topic(as_objects(realistic(records, 8), machine=names), 1_000_000, partitions=1)
    fields = f"input.fields={','.join(f'f{at}' for at in range(8))}"
    rate = ours(lab, topic, fields, "input.group_by=machine")
    comparison(f"{count:,} groups, 8 named fields", rate, WITHOUT, ours(lab, topic, fields), 0.5)


def run(lab):
    heading("Worker with a feature", *COLUMNS)
    for case in (merged, text, groups):
        case(lab)

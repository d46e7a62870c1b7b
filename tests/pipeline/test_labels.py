import numpy as np
import pytest

from shoal.pipeline import Pipeline
from shoal.pipeline.labels.texts import LONGEST_TEXT, TEXTS
from tests.records import CENTERS, Journalled, blobs, records_of, run, settings_with

SETTINGS = settings_with("input.text=body", "clustering.capacity=32", "clustering.horizon=400")
ENGLISH = ["my card never arrived", "the exchange rate is wrong", "I forgot my passcode"]
GREETINGS = ["Hello support team, ", "Good morning! ", "https://help.example.com/ticket/{} ", ""]


def tickets(count, subjects=ENGLISH, greetings=GREETINGS, centers=CENTERS, first=0):
    rows, which = blobs(count, centers)
    openings = np.random.default_rng(1).choice(greetings, count)
    texts = [openings[at].format(at) + subjects[k] for at, k in enumerate(which)]
    documents = ({"v": v, "body": text} for v, text in zip(rows.tolist(), texts, strict=True))
    return records_of(documents, first)


def drifting():
    later = tickets(2500, ["refund the fee", ENGLISH[1]], centers=CENTERS[:2] + 20, first=900)
    return tickets(900) + later


@pytest.mark.parametrize(
    ("greetings", "subjects", "wanted"),
    [
        (GREETINGS, ENGLISH, ["card never arrived", "exchange rate", "forgot"]),
        (["你好，客服。", ""], ["无法登录", "申请退款", "快递丢了"], None),  # noqa: RUF001
        (["नमस्ते ", ""], ["कार्ड नहीं मिला", "पैसे वापस", "खाता बंद"], None),
        (["สวัสดีครับ", ""], ["บัตรหาย", "ขอเงินคืน", "ลืมรหัส"], None),
        (["سلام، ", ""], ["کارت نمی\u200cرسد", "بازگشت وجه", "رمز عبور"], None),
    ],
)
def test_a_label_is_the_words_that_set_a_cluster_apart(greetings, subjects, wanted):
    labels = [c.label for c in run(SETTINGS, tickets(900, subjects, greetings)).snapshot.clusters]
    assert len(labels) == 3
    for words in wanted or subjects:
        assert sum(words in label for label in labels) == 1, labels
    for word in "hello", "morning", "example", "help", greetings[0][:2]:
        assert not any(word in label for label in labels), labels


def test_a_phrase_does_not_cross_punctuation():
    subjects = ["rice, eggs", "coffee beans; soap", "top-up"]
    labels = {c.label for c in run(SETTINGS, tickets(900, subjects, [""])).snapshot.clusters}
    assert labels == {"rice, eggs", "coffee beans, soap", "top up"}


def test_events_have_labels_to_the_end():
    events = run(SETTINGS, drifting()).events
    assert all(event.label for event in events)
    assert any(event.type == "expired" and "card" in event.label for event in events)
    assert any(event.type == "born" and "refund" in event.label for event in events)


def test_labels_do_not_depend_on_batches_or_restarts():
    records = drifting()
    pieces = [records[at : at + 170] for at in range(0, len(records), 170)]
    whole = run(SETTINGS, records)
    assert run(SETTINGS, *pieces, restart=True) == whole
    stored = Journalled(SETTINGS)
    for piece in pieces:
        stored.commit(piece, release=False)
    assert stored.journal
    assert stored.restore().state() == whole.state


def test_only_a_sample_of_the_live_clusters_texts_is_held():
    pipeline = Pipeline(SETTINGS, 0)
    pipeline.process(drifting() + tickets(900, ["long " * 5000] * 3, first=3400))
    held = pipeline._learner.texts.held
    assert set(held) <= {-1, *(cluster.id for cluster in pipeline.snapshot().clusters)}
    assert max(map(len, held.values())) == TEXTS
    assert max(len(text) for texts in held.values() for text in texts) <= LONGEST_TEXT


def test_without_usable_texts_the_label_is_the_traits():
    odd = [None, 7, {"a": 1}, "", "!!!"]
    rows = blobs(600)[0].tolist()
    records = records_of({"x": x, "y": y, "body": odd[at % 5]} for at, (x, y) in enumerate(rows))
    assert any(c.label.startswith("x ↑ 10") for c in run(SETTINGS, records).snapshot.clusters)


def test_an_example_has_its_time_its_readings_and_the_text():
    rows = blobs(600)[0].round(2).tolist()
    settings = settings_with(
        "input.text=body", "input.fields=x,y,kind,gone", "clustering.features.kind=category"
    )
    records = records_of({"x": x, "y": y, "kind": "pump", "body": "b"} for x, y in rows)
    examples = [e for c in run(settings, records).snapshot.clusters for e in c.examples]
    assert examples
    for example in examples:
        assert example.values == [*rows[example.offset], "pump", None]
        assert example.timestamp == records[example.offset].milliseconds / 1000
        assert example.fields == {"body": "b"}

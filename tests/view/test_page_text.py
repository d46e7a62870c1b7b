"""Users' text and labels on the page, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.view.pages import boxes, letters_from_left, listed
from tests.view.samples import event, snapshot

CENTERS = {1: [0.0, 0.0], 2: [1.0, 0.5]}


def test_markup_and_escapes_stay_text(page, show):
    text = "</script><!--<img src=x onerror=alert(1)>$title&amp;"
    fields = {text: f"{text}\x1b[2J"}
    show(snapshot(CENTERS, features=[text, "y"], fields=fields, labels={1: text}), title=text)
    for place in "h1", "#across", "#detail tbody th", "#clusters .label", "#detail .label":
        expect(page.locator(place).first).to_have_text(text)
    expect(page.locator("#detail .pair")).to_have_text(f"{text} {text}\\x1b[2J")
    expect(page.locator("img")).to_have_count(0)


def test_text_is_shown_as_written(page, show):
    text = "10\xa0kg\n👩\u200d👩\u200d👧\nمی\u200cخواهم"  # noqa: RUF001
    show(snapshot(CENTERS, fields={"note": text}, labels={1: text}))
    assert page.locator("#detail .pair > bdi").inner_text() == text
    assert page.locator("#detail .label").inner_text() == text.replace("\n", " ")


def test_right_to_left_text_keeps_its_order_and_leaves_its_neighbours_in_theirs(page, show):
    text = "שלום ab עולם!"
    show(snapshot(CENTERS, fields={"שם": 12}, labels={1: text}))
    assert letters_from_left(page.locator("#detail .label")) == "!םלוע ab םולש"
    assert letters_from_left(page.locator("#detail .pair")).replace(" ", "") == "םש12"
    show(snapshot(CENTERS, labels={1: "חום ↓ -9.5"}))
    assert letters_from_left(page.locator("#detail .label")) == "-9.5 ↓ םוח"


@pytest.mark.parametrize("features", [None, [f"dim_{j}" for j in range(384)]])
def test_an_embedding_is_known_by_its_label_or_text_and_never_by_a_column(page, show, features):
    centers = dict(enumerate(np.random.default_rng(0).normal(size=(3, 384)).tolist()))
    fields = {"id": 17, "subject": "Cannot log in"}
    show(snapshot(centers, features=features, fields=fields, labels={0: "lost card"}))
    expect(listed(page, 0)).to_contain_text("lost card")
    expect(listed(page, 1)).to_contain_text("such as “Cannot log in”")
    assert not re.search(r"[↑↓]|dim_|column|\[\d", page.locator("main").text_content())


def test_long_names_can_be_told_apart_and_what_is_cut_says_so(page, show):
    names = [f"{'plant.line.station.' * 8}sensor_{letter}" for letter in "abcdefghijkl"]
    centers = {n: [float(n)] * 12 for n in range(600)}
    last = snapshot(centers, features=names, fields={"note": "x" * 900}, truncated=True)
    show(last, *(event("born", n) for n in range(250)))
    cells = page.locator("#detail tbody th")
    expect(cells).to_have_text(names[:8])
    assert cells.evaluate_all("(all) => all.every((one) => one.scrollWidth <= one.clientWidth)")
    frame, table = boxes(page, "#detail, #detail table")
    assert table["right"] <= frame["right"]
    expect(page.locator("#detail")).to_contain_text("Not shown: 4 more features")
    expect(page.locator("#detail .pair")).to_contain_text("x…")
    expect(page.locator("#list-note")).to_have_text("the 512 heaviest of 600")
    expect(page.locator("#map-note")).to_contain_text("88 light clusters not drawn")
    expect(page.locator("#events-note")).to_have_text("the last 200 of 250")
    expect(page.locator("#notices")).to_contain_text("snapshot was cut")

"""The map in Chromium: on a desktop, on a phone and on paper."""

from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.view.pages import boxes, id_on_map, listed
from tests.view.samples import START, snapshot

PHONE = {"width": 375, "height": 700}


def crowd(clusters=150, dimensions=2, **overrides):
    """Half of the clusters lie on one spot."""
    centers = np.random.default_rng(0).normal(size=(clusters, dimensions))
    centers[::2] *= 1e-3
    weights = [1000 / (rank + 1) for rank in range(clusters)]
    labels = {id_: f"topic {'refund' if id_ % 50 == 9 else 'other'}" for id_ in range(clusters)}
    centers = dict(enumerate((1e9 + centers).tolist()))
    return snapshot(centers, weights=weights, labels=labels, **overrides)


def middles(found):
    return np.array([[box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] for box in found])


def assert_inside(frame, parts):
    for box in parts:
        assert frame["left"] - 1 <= box["left"] < box["right"] <= frame["right"] + 1
        assert frame["top"] - 1 <= box["top"] < box["bottom"] <= frame["bottom"] + 1


def test_two_rings_look_like_two_rings(page, replay):
    random = np.random.default_rng(0)
    rows = random.normal(random.choice([1, 3], 4000), 0.05) * np.exp(7j * random.random(4000))
    replay(["x,y", *(f"{row.real},{row.imag}" for row in rows)])
    dots = middles(boxes(page, "#map circle"))
    radii = np.linalg.norm(dots - (dots.min(axis=0) + dots.max(axis=0)) / 2, axis=1)
    radii *= 3.1 / radii.max()
    assert (np.abs(radii - 1) < 0.3).sum() > 20
    assert (np.abs(radii - 3) < 0.3).sum() > 20
    assert (np.abs(np.abs(radii - 2) - 1) < 0.3).all()
    expect(page.locator("#across")).to_have_text("x")


@pytest.mark.parametrize(
    ("clusters", "dimensions", "size"),
    [(0, 3, None), (1, 2, None), (5, 1, None), (150, 384, None), (150, 3, PHONE)],
)
def test_every_cluster_is_on_the_map_and_no_id_is_buried(page, show, clusters, dimensions, size):
    if size:
        page.set_viewport_size(size)
    show(crowd(clusters, dimensions, timestamp=None))
    expect(page.locator("#clusters .row")).to_have_count(clusters)
    expect(page.locator("#chart")).to_be_hidden()  # one snapshot says nothing about time
    frame, *ids = boxes(page, "#map, #map .ids rect")
    assert len(ids) == page.locator("#map circle").count() == clusters
    assert_inside(frame, ids)
    for a, b in combinations(ids, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 1.5


def test_search_zoom_and_the_chosen_cluster_on_top(page, show):
    show(crowd())
    page.get_by_label("Find a cluster").fill("Refund top")
    expect(page.locator("#clusters .badge")).to_have_text(["9", "59", "109"])
    expect(page.locator("#map .ids > :not(.dimmed) .caption")).to_have_text(["topic refund"] * 3)
    page.get_by_label("Find a cluster").fill("40")
    page.keyboard.press("Enter")
    expect(page.locator("#map .dots > g").last).to_have_attribute("data-cluster", "40")

    def gap():
        pair = boxes(page, "#map .dots :is([data-cluster='40'], [data-cluster='42'])")
        return np.linalg.norm(np.diff(middles(pair), axis=0))

    page.get_by_label("Find a cluster").fill("")
    assert gap() < 2
    page.get_by_label("Zoom in").click(click_count=9)
    assert gap() > 10
    expect(page.locator("#map-note")).to_contain_text("clusters out of view")
    before = id_on_map(page, 40).bounding_box()
    id_on_map(page, 42).hover()
    page.mouse.down()
    page.mouse.move(*middles(boxes(page, "#map .ids [data-cluster='42'] rect"))[0] + [30, 0])
    page.mouse.up()
    assert id_on_map(page, 40).bounding_box()["x"] == pytest.approx(before["x"] + 30, abs=2)
    expect(page.locator("#detail h2")).to_have_text("Cluster40")  # a drag is not a click
    page.get_by_label("Show the whole map").click()
    expect(page.locator("#map .ids rect")).to_have_count(150)


def test_on_a_phone_a_tap_brings_the_details_into_view(page, show):
    page.set_viewport_size(PHONE)
    show(crowd(20))
    expect(page.locator("#detail h2")).not_to_be_in_viewport()
    for target, id_ in (id_on_map, 5), (listed, 11):
        target(page, id_).tap()
        expect(page.locator("#detail h2")).to_have_text(f"Cluster{id_}")
        expect(page.locator("#detail h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_on_paper_it_has_the_whole_map_the_chart_and_every_cluster(page, show):
    show(*(crowd(60, vectors=n, timestamp=START + n) for n in (1, 2, 3)))
    page.get_by_label("Find a cluster").fill("refund")
    page.get_by_label("Zoom in").click()
    page.set_viewport_size({"width": 720, "height": 1000})
    page.emulate_media(media="print")
    expect(page.locator("article:visible .record")).to_have_count(60)
    frame, *parts = boxes(page, "#map, #map .ids rect, #map circle")
    assert len(parts) == 120
    assert_inside(frame, parts)
    assert_inside(*boxes(page, "section.map"), [frame])
    chart, *bands = boxes(page, "#chart, #chart [data-cluster]")
    assert (len(bands), chart["height"] > 150, chart["right"] <= 720) == (60, True, True)
    section, *rows = boxes(page, ".list, #clusters .row")
    assert len(rows) == 60
    assert_inside(section, rows)

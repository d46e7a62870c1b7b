"""The live page and the report, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from shoal.view.report import write_report
from shoal.view.server import serve_view
from shoal.view.store import SnapshotStore
from tests.programs import require_program
from tests.view.samples import START, event, merged, snapshot

FEATURES = ["amount", "items", "distance"]
CENTERS = {1: [10.0, 5.0, 1.0], 2: [10.0, 50.0, 1.0], 3: [90.0, 5.0, 1.0]}


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium", "The page is tested in it.")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Any error in a script, a style or an SVG attribute fails the test."""
    page, errors = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: errors.append(message.text))
    yield page
    page.close()
    assert [error for error in errors if "net::ERR_" not in error] == []


@pytest.fixture
def open_report(page, tmp_path):
    def open_(snapshots, title="orders.csv"):
        store = SnapshotStore()
        for each in snapshots:
            store.add(each)
        write_report(tmp_path / "report.html", store, title)
        page.goto((tmp_path / "report.html").as_uri())

    return open_


def circle(page, id_):
    return page.locator(f"#map [data-cluster='{id_}'] circle")


def test_the_live_page_follows_the_store_and_says_when_it_cannot(page):
    store = SnapshotStore()
    with serve_view(store, "orders", "127.0.0.1", 0) as address:
        page.goto(address)
        expect(page.get_by_text("Waiting for the first snapshot")).to_be_visible()
        store.add(snapshot(CENTERS, features=FEATURES))
        circle(page, 2).click()
        expect(page.locator("#detail tbody th").first).to_have_text("items")

        store.add(event("expired", 2, fields={"basket": "tea"}))
        store.add(snapshot({1: CENTERS[1], 3: CENTERS[3]}, features=FEATURES, vectors=2000))
        expect(page.locator("#map circle")).to_have_count(2)
        expect(page.locator("#events")).to_contain_text("expired")
        expect(page.locator("#detail")).to_contain_text("It expired")
        expect(page.locator("#detail .example")).to_contain_text("basket tea")

        store.notice = "cannot reach Kafka"
        expect(page.get_by_role("alert")).to_have_text("cannot reach Kafka")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.locator("#map circle")).to_have_count(2)


def test_it_opens_on_the_merged_view_and_switches_to_a_partition(page):
    store = SnapshotStore()
    store.add(snapshot(CENTERS, partition=1))
    store.add(merged({40: [1.0, 2.0, 3.0]}))
    with serve_view(store, "orders", "127.0.0.1", 0) as address:
        page.goto(address)
        expect(page.locator("#detail")).to_contain_text("partition 1: cluster 5")
        page.get_by_label("Partition").select_option("1")
        expect(page.locator("#map circle")).to_have_count(3)
        page.reload()
        expect(page.locator("#map circle")).to_have_count(3)


def test_a_report_loads_nothing_else_and_draws_weight_as_area(page, open_report):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    weights = [400.0, 100.0, 25.0]
    open_report(
        [snapshot(CENTERS, weights=weights, vectors=n, timestamp=START + n) for n in (1, 9)]
    )
    radii = [float(circle(page, id_).get_attribute("r")) for id_ in CENTERS]
    assert np.square(radii) / radii[0] ** 2 == pytest.approx(np.divide(weights, 400))
    expect(page.locator("#shares [data-cluster]")).to_have_count(3)
    assert requests == [page.url]


def test_a_cluster_of_embeddings_is_known_by_its_text(page, open_report):
    open_report([snapshot(CENTERS, fields={"id": 17, "subject": "Cannot log in"})])
    expect(page.locator("#clusters small").first).to_have_text("Cannot log in")


def test_a_cluster_can_be_chosen_with_the_keyboard(page, open_report):
    open_report([snapshot(CENTERS)])
    for key in ("Tab", "Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_have_text("Cluster3")


def test_users_text_stays_text(page, open_report):
    text = "</script><!--<img src=x onerror=alert(1)>$title&amp;"
    centers = {1: [0.0, 0.0], 2: [1.0, 0.5]}
    open_report([snapshot(centers, features=[text, "y"], fields={text: text})], title=text)
    expect(page.locator("h1")).to_have_text(text)
    expect(page.locator("#map .name").first).to_have_text(text)
    expect(page.locator("#detail tbody th").first).to_have_text(text)
    expect(page.locator("#detail .example span")).to_have_text(f"{text} {text}")
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize(
    ("clusters", "dimensions"), [(0, 3), (1, 1), (1, 2), (1, 3), (5, 1), (200, 2), (200, 4096)]
)
def test_every_cluster_is_on_the_map(page, open_report, clusters, dimensions):
    centers = 1e9 + np.random.default_rng(0).normal(size=(clusters, dimensions))
    weights = [1000 / (rank + 1) for rank in range(clusters)]
    open_report([snapshot(dict(enumerate(centers.tolist())), weights=weights, timestamp=None)])
    expect(page.locator("#clusters .row")).to_have_count(clusters)
    expect(page.locator("#shares")).to_be_hidden()  # one snapshot says nothing about time
    boxes = "(all) => all.map((one) => one.getBoundingClientRect().toJSON())"
    frame, *circles = page.eval_on_selector_all("#map, #map circle", boxes)
    assert len(circles) == clusters
    for box in circles:
        assert frame["left"] <= box["left"] < box["right"] <= frame["right"]
        assert frame["top"] <= box["top"] < box["bottom"] <= frame["bottom"]

"""The report of a file, from `shoal replay` to Chromium."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.view.pages import boxes

MINUTES = 5  # between rows
DAY = 24 * 60 // MINUTES
STRANGE = {700: "20.1,90.5", 1500: "-150.5,1.5", 2700: "20.3,-70.5"}


def sensor_lines():
    """Ten days. One mode runs only on the first, and there are two short overheats."""
    rows = np.random.default_rng(0).normal([20, 1], [0.5, 0.1], (10 * DAY, 2))
    rows[100:250] += [0, 5]
    rows[1000:1040] += [40, 0]
    rows[2500:2540] += [40, 0]
    readings = {at: f"{a:.2f},{b:.3f}" for at, (a, b) in enumerate(rows)} | STRANGE
    readings |= dict.fromkeys(range(1700, 1900), "ERR,ERR")
    start, step = datetime(2026, 3, 1), timedelta(minutes=MINUTES)
    lines = [f"{start + at * step},{text},ok" for at, text in readings.items()]
    return ["# exported", "logged,temperature,vibration,note", *lines]


def cluster_with(page, label):
    return page.locator("#clusters .row", has_text=label).get_attribute("data-cluster")


def days_drawn(page, id_):
    """The days since the start at which the chart has this cluster."""
    days = page.locator(f"#chart [data-cluster='{id_}']").evaluate("""(band) => {
        const width = band.ownerSVGElement.viewBox.baseVal.width;
        const starts = [...band.getAttribute("d").matchAll(/M([\\d.]+)/g)];
        return starts.map(([, x]) => (10 * (x - 44)) / (width - 48));
    }""")
    return {int(day + 0.01) for day in days}


@pytest.mark.parametrize("options", [[], ["--as-stream"]])
def test_the_chart_and_the_events_say_when_records_occurred(page, replay, options):
    said = replay(sensor_lines(), *options)
    assert "taking logged as the time" in said
    first_day, overheat = cluster_with(page, "vibration ↑"), cluster_with(page, "temperature ↑ 6")
    assert days_drawn(page, first_day) == {0}
    assert days_drawn(page, overheat) == {3, 8}
    expect(page.locator("#chart-note")).to_contain_text("times in UTC")
    began = page.locator(f"#events [data-cluster='{overheat}']").last
    expect(began).to_contain_text(re.compile(r"novelappeared2026-03-04 11:[23]\d:00 UTC"))


def test_events_are_only_those_of_its_clusters_and_stand_past_a_stray(page, replay):
    random = np.random.default_rng(1)
    rows = np.exp(7j * random.random(6000)) * random.normal(3, 0.05, 6000)  # It splits at first.
    rows[4000::2], rows[50] = random.normal(0, 0.05, 1000), 0
    replay(["x,y", *(f"{row.real},{row.imag}" for row in rows)])
    expect(page.locator("#clusters .row")).to_have_count(2)
    expect(page.locator("#events .what")).to_have_text([re.compile("line 4002$"), "appearedline 2"])


def test_it_has_the_outliers_the_lines_and_what_was_left_out(page, replay):
    requests, lines = [], sensor_lines()
    page.on("request", lambda request: requests.append(request.url))
    replay(lines)
    assert len(requests) == 1
    for at, readings in STRANGE.items():
        card = page.locator("#outliers .record", has_text=f"line {at + 3}")
        expect(card).to_contain_text(f"{lines[at + 2][:19]} UTC")
        expect(card).to_contain_text("temperature {}vibration {}".format(*readings.split(",")))
        expect(card.locator(".reason").first).to_contain_text("expected")
    assert len(boxes(page, "#chart .outlier")) >= 3

    example = page.locator("#detail .record").first.text_content()
    line, *shown = re.search(r"line (\d+)temperature (.*)vibration (.*)", example).groups()
    assert [*map(float, shown)] == [*map(float, lines[int(line) - 1].split(",")[1:3])]
    expect(page.locator("#notices")).to_contain_text("200 rows of the file could not be used")
    page.get_by_role("button", name="Details").click()
    expect(page.get_by_text("line 1703 to line 1902, 200 rows")).to_be_in_viewport()
    expect(page.locator("#notes")).to_contain_text("note (text)")


def test_the_warning_of_the_model_stands_above_the_picture(page, replay):
    rows = np.random.default_rng(0).normal(size=(1000, 2))
    replay(["x,y", *(f"{x},{y}" for x, y in rows)])
    expect(page.locator("#notices")).to_contain_text("All vectors are in one cluster")


def test_a_fleet_has_its_strangest_groups_with_readings(page, replay):
    rows = np.random.default_rng(0).normal(0, 1, (200, 120, 2)) + np.arange(120)[:, None]
    rows[180, 77, 0] = 500
    lines = [f"m{at},{x:.2f},{y:.2f}" for turn in rows for at, (x, y) in enumerate(turn)]
    replay(["machine,x,y", *lines], "--group-by", "machine")
    expect(page.locator("#groups-note")).to_have_text("the 100 strangest of 120")
    expect(page.locator("#group")).to_have_text("group m77")
    strangest = page.locator("#outliers .record").first
    expect(strangest).to_contain_text(re.compile(f"line {180 * 120 + 77 + 2}x is 500.*x 500y "))
    second = page.locator("#groups .row").nth(1)
    second.click()
    page.reload()
    expect(page.locator("#group")).to_have_text(f"group {second.get_attribute('data-group')}")
    expect(page.locator("#detail .record .pair").first).to_contain_text("x ")

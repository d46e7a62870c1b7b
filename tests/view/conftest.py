"""A page in Chromium, and the ways to put something on it."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from shoal.view.report import Report, write_report
from shoal.view.server import serve_view
from tests.command import shoal
from tests.programs import require_program
from tests.view.samples import store_of


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium", "The page is tested in it.")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Any error in a script, a style or an SVG attribute fails the test."""
    size = {"width": 1280, "height": 720}
    page, errors = browser.new_page(viewport=size, timezone_id="Asia/Kolkata", has_touch=True), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: errors.append(message.text))
    yield page
    page.close()
    assert [error for error in errors if "net::ERR_" not in error] == []


@pytest.fixture
def show(page, tmp_path):
    """Opens a report of these messages."""

    def open_(*updates, title="orders.csv"):
        write_report(tmp_path / "report.html", Report([store_of(*updates).scene("0")]), title)
        page.goto((tmp_path / "report.html").as_uri())

    return open_


@pytest.fixture
def replay(page, tmp_path):
    """Opens the report of a CSV file with these lines, and returns what the command said."""

    def open_(lines, *options):
        file, report = tmp_path / "rows.csv", tmp_path / "report.html"
        file.write_text("\n".join(lines))
        finished = shoal("replay", file, "--report", report, *options)
        assert finished.code == 0, finished.err
        page.goto(report.as_uri())
        return finished.err

    return open_


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(page, servers):
    """Opens the live page of a store, and returns its address."""

    def open_(store, place=""):
        address = servers.enter_context(serve_view(store, "orders", "127.0.0.1", 0))
        page.goto(f"{address}/{place}")
        return address

    return open_

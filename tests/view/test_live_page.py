"""The live page in Chromium: what it shows, under which name, and whether it is live."""

import re
import time
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from shoal.clustering.results import Outlier, Reason
from shoal.monitoring.activity import Activity
from shoal.view.server import serve_view
from shoal.view.store import SnapshotStore
from tests.view.pages import boxes, id_on_map, listed, poll
from tests.view.samples import START, event, merged, snapshot, store_of

FEATURES = ["amount", "items", "distance"]
CENTERS = {1: [10.0, 5.0, 1.0], 2: [10.0, 50.0, 1.0], 3: [90.0, 5.0, 1.0]}
IDS = "#map .ids rect"


def test_it_tells_a_stopped_worker_from_a_quiet_topic_and_from_a_throttled_snapshot(page, serve):
    store = SnapshotStore()
    serve(store)
    expect(page.get_by_text("Waiting for the first snapshot")).to_be_visible()
    read, learned, waiting = {0: 1000}, {0: 1200}, {0: 1500}
    for age, activity, kind, text in [
        (0, Activity(True, None, read, read), "live", r"^live, updated \d+ s ago"),
        (0, Activity(False, None, read, waiting), "stopped", r"^worker stopped, updated \d+ s ago"),
        (7300, Activity(True, None, read, read), "quiet", "quiet topic, updated 2 h ago"),
        (7300, Activity(True, None, learned, learned), "delayed", "snapshot due, updated 2 h ago"),
        (7300, Activity(), "unknown", "^no news, updated 2 h ago"),
    ]:
        store.add(snapshot(CENTERS), time.time() - age if age else time.time() + 3600)
        store.note_activity(activity)
        poll(page)
        expect(page.locator(f"#status.{kind}")).to_have_text(re.compile(text))
    store.outage = "Kafka does not answer at there:9092."
    poll(page)
    expect(page.locator("#status.stopped")).to_contain_text("not live")
    expect(page.locator("#notices")).to_have_text(store.outage)


def test_a_stopped_merge_is_not_live_though_the_workers_are(page, serve):
    store = store_of(snapshot(CENTERS, partition=1), merged({40: [1.0, 2.0, 3.0]}))
    store.note_activity(Activity(has_worker=True, has_merge=False))
    serve(store)
    expect(page.locator("#detail")).to_contain_text("partition 1: cluster 5")
    expect(page.locator("#status.stopped")).to_contain_text("merge stopped")


def test_with_the_server_down_no_source_is_shown_under_the_name_of_another(page, serve, servers):
    address = serve(store_of(snapshot(CENTERS), snapshot({9: [0.0]}, partition=1)))
    expect(page.locator(IDS)).to_have_count(3)
    servers.close()
    poll(page)
    expect(page.locator("#status.stopped")).to_have_text("not live")
    expect(page.locator("#notices")).to_contain_text("server does not answer")
    expect(page.locator(IDS)).to_have_count(3)
    page.get_by_label("Partition").select_option("1")
    expect(page.get_by_text("Partition 1 cannot be loaded")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    expect(page.locator("#totals")).to_be_empty()

    other = store_of(snapshot({9: [0.0]}, partition=1))
    with serve_view(other, "payments", "127.0.0.1", urlsplit(address).port):
        poll(page)
        expect(page.locator("h1")).to_have_text("payments")
        expect(page.locator("#notices")).to_contain_text("showed orders, and now shows payments")


def test_a_link_to_something_missing_says_so_and_shows_nothing_else(page, serve):
    address = serve(store_of(snapshot(CENTERS)), "#source=7")
    expect(page.get_by_text("Partition 7 has no snapshot")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    page.goto(f"{address}/#merged")
    expect(page.get_by_text("There is no merged view yet")).to_be_visible()
    page.goto(f"{address}/#source=0&cluster=77")
    expect(page.locator("#detail")).to_contain_text("There is no cluster 77 here")


def test_it_stays_on_its_partition_when_the_merge_starts_and_says_so(page, serve):
    serve(store := store_of(snapshot(CENTERS)))
    expect(page.locator(IDS)).to_have_count(3)
    store.add(merged({40: [1.0, 2.0, 3.0]}))
    poll(page)
    expect(page.locator("#notices")).to_contain_text("The merge has started")
    expect(page.get_by_label("Partition")).to_have_value("0")
    expect(page.locator(IDS)).to_have_count(3)


def test_the_address_holds_the_source_and_the_cluster(page, serve):
    address = serve(store_of(snapshot(CENTERS, partition=1), merged({40: [1.0, 2.0, 3.0]})))
    expect(page).to_have_url(f"{address}/#source=merged&cluster=40")
    page.get_by_label("Partition").select_option("1")
    id_on_map(page, 3).click()
    expect(page).to_have_url(f"{address}/#source=1&cluster=3")
    page.reload()
    expect(page.locator("#detail h2")).to_have_text("Cluster3")
    page.go_back()
    expect(page.locator("#detail h2")).to_have_text("Cluster40")


def test_an_expired_cluster_keeps_its_details(page, serve):
    first = snapshot(CENTERS, features=FEATURES, labels={2: "bulk tea"}, fields={"basket": "tea"})
    serve(store := store_of(first, event("expired", 8, label="gone before the view began")))
    listed(page, 2).click()
    store.add(event("expired", 2, label="bulk tea"))
    store.add(snapshot({1: CENTERS[1], 3: CENTERS[3]}, features=FEATURES, vectors=2000))
    poll(page)
    expect(page.locator(IDS)).to_have_count(2)
    expect(page.locator("#events .row").first).to_contain_text(re.compile("expired.*bulk tea"))
    expect(page.locator("#detail")).to_contain_text(
        re.compile(r"bulk teaIt expired \(.* UTC\+5:30")
    )
    expect(page.locator("#detail tbody th").first).to_have_text("items")
    expect(page.locator("#detail .record")).to_contain_text("basket tea")
    listed(page, 8).click()
    expect(page.locator("#detail")).to_contain_text("gone before the view began")


def test_after_a_reset_or_an_emptied_broker_old_events_and_the_choice_are_gone(page, serve):
    store = SnapshotStore()
    store.start_again("first topic")
    for update in snapshot(CENTERS), event("born", 1), event("expired", 1), snapshot({}, vectors=0):
        store.add(update)
    store.add(event("born", 4))
    store.add(snapshot({5: [1.0], 4: [0.0]}, vectors=90, labels={4: "after the reset"}))
    serve(store, "#source=0&cluster=4")
    expect(page.locator("#events .row")).to_have_text([re.compile("after the reset")])
    expect(page.locator("#events")).to_contain_text("Earlier events are left out")

    store.start_again("second topic")
    store.add(snapshot({0: [1.0], 4: [7.0]}))
    poll(page)
    expect(page.locator("#notices")).to_contain_text("ids have started again")
    expect(page.locator("#events .row")).to_have_count(0)
    expect(page.locator("#detail h2")).to_have_text("Cluster0")


def test_the_keyboard_stays_on_its_cluster_while_the_list_reorders(page, serve):
    serve(store := store_of(snapshot(CENTERS)))
    listed(page, 1).focus()
    store.add(snapshot(dict(reversed(CENTERS.items())), vectors=2000))
    poll(page)
    expect(page.locator("#clusters .row").last).to_have_attribute("data-cluster", "1")
    expect(listed(page, 1)).to_be_focused()
    for key in "Shift+Tab", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_have_text("Cluster2")


def test_outliers_have_a_panel_novel_clusters_stand_out_and_times_name_their_zone(page, serve):
    reasons = [Reason("items", 900.0, 50.0)]
    outlier = Outlier(41, timestamp=START, values=[10.5, 900.0, None], score=6.25, reasons=reasons)
    last = snapshot(CENTERS, features=FEATURES, outliers=[outlier])
    page.clock.set_fixed_time(START + 1e6)
    serve(store_of(last, event("born", 3, novel=True), event("born", 2)))
    for part in "2027-01-15 13:30:00 UTC+5:30", "items is 900, expected 50", "amount 10.5":
        expect(page.locator("#outliers")).to_contain_text(part)
    expect(page.locator("#clusters .row:has(.tag)")).to_have_attribute("data-cluster", "3")
    expect(page.locator("#events .row:has(.tag)")).to_have_attribute("data-cluster", "3")
    expect(page.locator("#map .ids .novel")).to_have_attribute("data-cluster", "3")
    page.get_by_text("Show UTC").click()
    expect(page.locator("#outliers")).to_contain_text("2027-01-15 08:00:00 UTC ")


def test_the_chart_ends_a_cluster_at_its_last_record(page, serve):
    def after(seconds):
        last = snapshot(CENTERS, vectors=seconds, timestamp=START + seconds)
        last.clusters[1] = replace(last.clusters[1], last_seen=START + min(seconds, 251))
        return last

    serve(store_of(after(1), after(501), after(1001)))
    expect(page.locator("#chart [data-cluster]")).to_have_count(3)
    steady, stopped, _ = boxes(page, "#chart [data-cluster]")
    assert stopped["width"] / steady["width"] == pytest.approx(0.25, abs=0.01)


def test_a_group_is_found_among_many_and_the_strangest_come_first(page, serve):
    def machine(n):
        outliers = [Outlier(1, timestamp=START, score=n / 100)] if n % 300 == 7 else []
        return snapshot({n: [float(n)]}, group=f"pump #{n}&é", partition=n % 3, outliers=outliers)

    store = store_of(event("born", 555, group="pump #555&é"), *map(machine, range(1000)))
    serve(store)
    expect(page.locator("#groups-note")).to_have_text("the 50 strangest of 1,000")
    expect(page.locator("#groups .name").nth(1)).to_have_text("pump #607&é")
    expect(page.locator("#group")).to_have_text("group pump #907&é")
    page.get_by_label("Find a group").fill("PUMP #555")
    expect(page.locator("#groups .row")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator("#events .row")).to_have_attribute("data-cluster", "555")
    page.reload()
    expect(page.locator("#detail h2")).to_have_text("Cluster555")
    store.remove(0, "pump #555&é")
    poll(page)
    expect(page.get_by_text("Group pump #555&é has no snapshot")).to_be_visible()
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator("#groups-note")).to_have_text("the 50 strangest of 999")

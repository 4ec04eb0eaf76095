import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
SMALLEST_TYPE = 7 * 96 / 72  # pixels, at a figure's own size

pytestmark = pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_stands_alone_and_fits_the_screen(browser, hostile, tmp_path, width):
    address = shutil.copyfile(hostile[0].folder / "report.html", tmp_path / "alone.html").as_uri()
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda what: complaints.append(what))
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    headings = page.locator("h2").all_inner_texts()
    assert (headings[0], *headings[-2:]) == ("Findings", "Files", "Methods")
    assert "<script>alert(1)</script>" in page.locator("td").all_inner_texts()
    images = page.evaluate(
        "[...document.images].map(own => [own.getBoundingClientRect().right, own.width / own.naturalWidth])"
    )
    assert len(images) == 10
    assert all(right <= width and scale * SMALLEST_TYPE > 8.5 for right, scale in images)


def test_on_a_phone_a_rows_name_stays_while_its_table_scrolls(browser, hostile):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((hostile[0].folder / "report.html").as_uri())
    table = page.locator(".wide").first
    name, last = table.locator("td").first, table.locator("td").last
    before = name.bounding_box()
    assert table.evaluate("own => { own.scrollLeft = 9999; return own.scrollLeft }") > 100
    assert name.bounding_box()["x"] == pytest.approx(before["x"], abs=1)
    assert before["x"] + before["width"] <= last.bounding_box()["x"] < 390


def test_a_folded_table_is_printed(browser, hostile):
    page = browser.new_page(viewport={"width": 700, "height": 800})
    page.goto((hostile[0].folder / "report.html").as_uri())
    is_shown = "document.querySelector('details:not([open]) td').checkVisibility()"
    assert not page.evaluate(is_shown)
    page.emulate_media(media="print")
    assert page.evaluate(is_shown)

import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FIGURE_WIDTH, SMALLEST_TYPE = 7.2 * 72, 7  # points

pytestmark = pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.mark.parametrize("width", [360, 1280])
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
    assert (headings[0], *headings[-2:]) == ("Findings", "Quality control", "Methods")
    assert "<script>alert(1)</script>" in page.locator("td").all_inner_texts()
    shown = page.evaluate("[...document.images].map(image => image.naturalWidth && image.width)")
    assert len(shown) == 8
    assert min(shown) / FIGURE_WIDTH * SMALLEST_TYPE > 8.5  # pixels

"""The site in _docs/, served on loopback and read in a real browser."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from aebench.capability.features import FEATURES
from aebench.capability.methods import DIRECT
from aebench.capability.regressors import REGRESSORS
from aebench.knowsum.forecasts import METHODS

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(ROOT / "nbs").with_suffix(".html").as_posix()
    for path in (ROOT / "nbs").rglob("*.ipynb")
    if ".ipynb_checkpoints" not in path.parts
)
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
FAULTS = r"""() => {
    const main = document.querySelector("main").cloneNode(true);
    main.querySelectorAll("pre, code, math").forEach(each => each.remove());
    const all = selector => [...document.querySelector("main").querySelectorAll(selector)];
    return {
        "is too wide": document.documentElement.scrollWidth > innerWidth,
        "has a broken image": [...document.images].some(image => !image.naturalWidth),
        "has a picture with no alt text": all("img").some(image =>
            !image.alt && !image.closest("figure")?.querySelector("figcaption")),
        "cuts off a table": innerWidth > 1000 && all("table").some(t => t.scrollWidth > t.clientWidth + 1),
        "has a picture that cannot be enlarged": all("img:not(a.lightbox > img)").length > 0,
        "has a table or formula that cannot scroll": all("table, math[display=block]").some(each =>
            getComputedStyle(each).overflowX !== "auto"),
        "squeezes a sentence in a table": all("td").some(cell => cell.innerText.length > 50 &&
            cell.offsetWidth < 10 * parseFloat(getComputedStyle(cell).fontSize)),
        "has no title": !document.querySelector("h1.title"),
        "shows raw markup": /\$[^$\n]*[\\_^][^$\n]*\$|\]\(|\{#|:::|\|-{2,}/.test(main.textContent),
        "shows a directive": /^#\|/m.test(document.querySelector("main").innerText),
    };
}"""


@pytest.fixture(scope="module")
def site():
    """An address with a path, as a project has on GitHub Pages."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def end_headers(self):
            # The browser then loads nothing from elsewhere. Playwright's routes would turn its cache off.
            self.send_header(
                "Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:"
            )
            super().end_headers()

    assert (ROOT / "_docs/index.html").exists(), "Run make docs first."
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=ROOT)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/_docs/"
        server.shutdown()


@pytest.fixture
def page(browser, request):
    """A tab that keeps a list of what went wrong, such as an attempt to reach beyond the site."""
    tab = browser.new_page(**getattr(request, "param", {}))
    tab.faults = []
    tab.on("console", lambda note: "Content Security Policy" in note.text and tab.faults.append(note.text))
    tab.on("pageerror", lambda error: tab.faults.append(f"{tab.url}: {error}"))
    tab.on("response", lambda reply: reply.status < 400 or tab.faults.append(reply.url))
    yield tab
    tab.close()


def test_a_file_from_another_address_is_refused_and_noticed(page, site):
    page.goto(site + "index.html")
    with pytest.raises(Exception, match="Content Security Policy"):
        page.add_script_tag(url=site.replace("127.0.0.1", "localhost") + "site_libs/quarto-nav/quarto-nav.js")
    assert len(page.faults) == 1


def test_every_page_on_a_desktop_and_on_a_phone(page, site):
    for name in PAGES:
        page.goto(site + name)
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            page.faults += [
                f"{name} {what} at {width}" for what, found in page.evaluate(FAULTS).items() if found
            ]
    assert len(PAGES) > 100 and not page.faults, "\n".join(page.faults)


@pytest.mark.parametrize("page", [PHONE], ids=["touch"], indirect=True)
def test_table_3_and_its_picture_on_a_phone(page, site):
    page.goto(site + "papers/aebench/rq1.html")
    table = page.locator("#table-3 table:has(th:nth-child(8))").first
    table.evaluate("table => table.scrollLeft = table.scrollWidth")
    name, last = (table.locator(cell).first.bounding_box() for cell in ("td", "td:last-child"))
    assert 0 < name["x"] < name["x"] + name["width"] < last["x"] < last["x"] + last["width"] < 390

    page.tap("img[alt^='Table 3']")
    picture, touch = page.locator(".gslide.current img"), page.context.new_cdp_session(page)
    picture.hover()  # waits until it has stopped moving
    for kind, spread in [("touchStart", 20), ("touchMove", 60), ("touchMove", 180)]:
        fingers = [{"x": 195 + side * spread, "y": 400, "id": side + 1} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function(
        "image => image.getBoundingClientRect().width > 0.9 * image.naturalWidth",
        arg=picture.element_handle(),
    )


def test_search_finds_a_formula(page, site):
    page.goto(site + "guides/estimate.html")
    page.click("#quarto-search button")
    page.fill(".aa-Input", "Pitman")
    page.click(".aa-Item a[href*='knowsum/pitman_yor.html']")
    page.wait_for_url("**/pitman_yor.html*")
    assert page.locator("math[display=block]").first.bounding_box()["height"] > 20
    assert page.faults == []


@pytest.mark.parametrize(
    "name",
    sorted({*DIRECT, *FEATURES, *REGRESSORS, *METHODS, "DoC", "isotonic", "COT", "PPI++", "SKR"} - {"auto"}),
)
def test_a_methods_name_gives_its_formula_first(page, site, name):
    page.goto(site + "guides/estimate.html")
    page.click("#quarto-search button")
    page.fill(".aa-Input", name)
    first = page.locator(".aa-Item a").first
    assert re.match(rf"(?is){re.escape(name.split('_')[0])}.*: its formula", first.inner_text())
    first.click()
    page.wait_for_url("**/api/**")
    assert page.locator(f"#{urlsplit(page.url).fragment or 'quarto-document-content'} math").count()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_home_page_leads_to_a_tables_heading(page, site, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site + "index.html")
    page.click("main a:text('Table 4')")
    page.wait_for_url("**/rq2.html#table-4*")
    page.wait_for_function(
        """() => {
        const heading = document.querySelector(":target h2"), box = heading.getBoundingClientRect();
        return box.top < 300 && heading.contains(document.elementFromPoint(box.left + 5, box.top + 5));
    }"""
    )


def test_a_name_leads_to_its_source(page, site):
    page.goto(site + "guides/add_a_method.html")
    page.click("main a:has(code:text-is('Sets'))")
    page.wait_for_url("**/api/capability/features.html#def-Sets")
    assert "class Sets:" in page.inner_text("p:has(#def-Sets) + .exported")

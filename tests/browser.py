"""Opens pages from file:// in headless Chromium, and fails on any error or outside request."""

import csv
import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LOCAL = ("file:", "blob:", "data:")
COLLECT_MARKS = """([name, type]) => {
  const found = [];
  const visit = (mark) => mark.items.forEach((item) => {
    if (mark.role === "mark" && mark.marktype === type) {
      const { x, y, x2, y2, width, height, text, fill } = item;
      found.push({ ...item.datum, drawn: { x, y, x2, y2, width, height, text, fill } });
    }
    if (mark.marktype === "group") item.items.forEach(visit);
  });
  visit(document.getElementById(name).view.scenegraph().root);
  return found;
}"""
FIND_FLAWS = """async () => {
  while (!document.body.dataset.ready) await new Promise((done) => setTimeout(done, 10));
  const charts = [...document.querySelectorAll("figure.chart")];
  return [
    charts.filter((node) => !node.querySelector("svg .role-mark > *")).map((node) => node.id),
    document.documentElement.scrollWidth > innerWidth,
  ];
}"""


class OpenPage:
    """A page as a reader sees it. `tab` is the Playwright page."""

    def __init__(self, tab):
        self.tab = tab

    @property
    def text(self):
        return self.tab.inner_text("body")

    @property
    def figures(self):
        return self.tab.eval_on_selector_all("figure.chart", "all => all.map(node => node.id)")

    def marks(self, figure, mark_type):
        """The row behind each rect, rule, symbol, line, area or text, its pixels under `drawn`."""
        return self.tab.evaluate(COLLECT_MARKS, [figure, mark_type])

    def value_at(self, figure, scale, pixel):
        """What a reader reads off an axis at this position."""
        script = "([id, scale, at]) => document.getElementById(id).view.scale(scale).invert(at)"
        return self.tab.evaluate(script, [figure, scale, pixel])

    def labels(self, figure):
        return self.tab.locator(f"#{figure} svg text").all_text_contents()

    def rows(self, table):
        """The rows on show, as dictionaries of heading to text."""
        script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        headings, *rows = self.tab.eval_on_selector_all(f"#{table} tr", script)
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def pick(self, figure, choice):
        self.tab.select_option(f"#{figure} select", choice)
        self.tab.evaluate("id => document.getElementById(id).view.runAsync().then(() => 0)", figure)

    def download(self, part, kind):
        with self.tab.expect_download() as started:
            self.tab.locator(f"#{part} .downloads").get_by_text(kind).click()
        return Path(started.value.path()).read_bytes()

    def tsv(self, part):
        """The rows of the file behind a part's TSV link."""
        link = self.tab.evaluate("id => document.querySelector(`#${id} a[download]`).href", part)
        with Path(unquote(urlparse(link).path)).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    def assert_drawn(self):
        """Once the page is ready, every figure has marks and nothing scrolls sideways."""
        empty, too_wide = self.tab.evaluate(FIND_FLAWS)
        assert not empty
        assert not too_wide


@pytest.fixture(scope="session")
def chromium():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)
        # One tab serves every test: a new one costs as much as drawing a page.
        tab, faults = browser.new_context(offline=True).new_page(), []
        tab.set_default_timeout(20_000)
        tab.on("request", lambda sent: sent.url.startswith(LOCAL) or faults.append(sent.url))
        tab.on("console", lambda said: said.type == "error" and faults.append(said.text))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        yield tab, faults
        browser.close()


@pytest.fixture
def open_page(chromium, tmp_path):
    """`open_page(folder or Visualization)` draws its index.html and returns an `OpenPage`."""
    tab, faults = chromium
    faults.clear()

    def open_(source, width=1100):
        if hasattr(source, "export_data"):
            visualization, source = source, tmp_path / str(source.uuid)
            visualization.export_data(str(source))
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto((Path(source) / "index.html").as_uri())
        page = OpenPage(tab)
        page.assert_drawn()
        assert not faults
        return page

    open_.faults = faults
    yield open_
    assert not faults


@pytest.fixture
def view(open_page, tmp_path):
    """`view(visualizer, *inputs)` runs a visualizer's function, and opens its page."""

    def view_(visualizer, *args, width=1100, **kwargs):
        folder = tempfile.mkdtemp(dir=tmp_path)
        visualizer(folder, *args, **kwargs)
        return open_page(folder, width)

    return view_

"""Opens pages in a headless browser, and fails on any error or outside request.

Tests run in Chromium, and those marked `in_both_browsers` in Firefox too.
"""

import csv
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.drivers import start_chromium, start_firefox
from tests.programs import absent

in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

COLLECT_MARKS = """([name, type]) => {
  const found = [];
  const visit = (mark, within) => mark.items.forEach((item) => {
    const panel = Number(mark.name?.match(/^concat_(\\d+)/)?.[1] ?? within ?? 0);
    if (mark.role === "mark" && mark.marktype === type) {
      const { x, y, x2, y2, width, height, text, shape, size } = item;
      const drawn = { x, y, x2, y2, width, height, text, shape, size, panel, fill: item.fill };
      found.push(JSON.parse(JSON.stringify({ ...item.datum, drawn }, (_, value) => value ?? null)));
    }
    if (mark.marktype === "group") item.items.forEach((inner) => visit(inner, panel));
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
    """A page as a reader sees it, in one of the browsers of `tests.drivers`."""

    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    @property
    def tab(self):
        """Playwright's page, for tests that run in Chromium alone."""
        return self.browser.tab

    def each(self, selector, read="node.textContent"):
        script = f"at => [...document.querySelectorAll(at)].map(node => {read})"
        return self.browser.evaluate(script, selector)

    @property
    def text(self):
        return self.each("body", "node.innerText")[0]

    @property
    def answer(self):
        return self.each(".answer")[0]

    @property
    def figures(self):
        return self.each("figure.chart", "node.id")

    def marks(self, figure, mark_type):
        """The row behind each rect, rule, symbol, line, area or text, its pixels under `drawn`."""
        return self.browser.evaluate(COLLECT_MARKS, [figure, mark_type])

    def value_at(self, figure, scale, pixel):
        """What a reader reads off an axis at this position."""
        script = "([id, scale, at]) => document.getElementById(id).view.scale(scale).invert(at)"
        return self.browser.evaluate(script, [figure, scale, pixel])

    def labels(self, figure):
        return self.each(f"#{figure} svg text")

    def rows(self, table):
        """The rows on show, as dictionaries of heading to text."""
        headings, *rows = self.each(f"#{table} tr", "[...node.cells].map(cell => cell.textContent)")
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def pick(self, part, choice):
        script = """async ([id, choice]) => {
          const node = document.getElementById(id), menu = node.querySelector("select");
          menu.value = choice;
          menu.dispatchEvent(new Event("change"));
          await new Promise((done) => setTimeout(done));
          return menu.value;
        }"""
        assert self.browser.evaluate(script, [part, choice]) == choice

    def save(self, part, kind):
        """The name and the bytes of the file that a click on SVG, PNG, TSV or JSON saves."""
        place = self.each(f"#{part} .downloads > *").index(kind) + 1
        return self.browser.download(f"#{part} .downloads > :nth-child({place})")

    def download(self, part, kind):
        return self.save(part, kind)[1]

    def tsv(self, part):
        """The rows of a part's file in the folder data/."""
        with (self.folder / "data" / f"{part}.tsv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    def assert_drawn(self):
        """Once the page is ready, every figure has marks and nothing scrolls sideways."""
        empty, too_wide = self.browser.evaluate(FIND_FLAWS)
        assert not self.browser.faults
        assert not empty
        assert not too_wide


def started(start, names, tmp_path_factory):
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        absent(f"no {names[0]} on PATH")
    with start(program, tmp_path_factory.mktemp(names[0])) as driver:
        yield driver


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    yield from started(start_chromium, ["chromium", "chromium-browser"], tmp_path_factory)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    yield from started(start_firefox, ["firefox", "firefox-esr"], tmp_path_factory)


@pytest.fixture
def browser(request):
    driver = request.getfixturevalue(getattr(request, "param", "chromium"))
    driver.faults.clear()
    yield driver
    assert not driver.faults


@pytest.fixture
def open_page(browser, tmp_path):
    """`open_page(folder or Visualization)` draws its index.html and returns an `OpenPage`."""

    def open_(source, width=1100, address=None):
        if hasattr(source, "export_data"):
            visualization, source = source, tmp_path / str(source.uuid)
            visualization.export_data(str(source))
        browser.goto(address or (Path(source) / "index.html").as_uri(), width)
        page = OpenPage(browser, Path(source))
        page.assert_drawn()
        return page

    return open_


@pytest.fixture
def view(open_page, tmp_path):
    """`view(visualizer, *inputs)` runs a visualizer's function, and opens its page."""

    def view_(visualizer, *args, width=1100, **kwargs):
        folder = tempfile.mkdtemp(dir=tmp_path)
        visualizer(folder, *args, **kwargs)
        return open_page(folder, width)

    return view_

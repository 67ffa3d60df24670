"""The parts that all pages share, in a real browser."""

import gzip
import json
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from q2_featsel.visualizers import size
from q2_featsel.visualizers.figures.charts import category, colours, guide, layer, quantity
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import (
    Facts,
    Figure,
    File,
    Methods,
    Notes,
    Paragraph,
    Section,
    Table,
)
from tests.browser import in_both_browsers
from tests.drivers import Firefox, wait_for

AWKWARD = ["</script><b>x", "a.b[0] \"c\" 'd' \\", "Émile’s β", "=1+1", "0012", "1e5", "__proto__"]


def bars(names, **more):
    data = pd.DataFrame({"name": names, "size": np.arange(len(names)) + 1.5, "half": "first"})
    data.loc[len(names) // 2 :, "half"] = "second"
    spec = layer(
        "bar", y=category("name"), x=quantity("size", names[1]), color=colours("name", names)
    )
    return Figure("bars", names[0], {"layer": [spec, guide(x=2)]}, data, names[1], **more)


@pytest.fixture
def show(open_page, tmp_path):
    def show_(*parts, **options):
        write_page(tmp_path, AWKWARD[0], [Section(AWKWARD[1], parts)], "“diet”: β/γ")
        return open_page(tmp_path, **options)

    return show_


@in_both_browsers
def test_text_shows_as_typed_and_stays_text_in_downloads(show):
    table = Table("rows", "Rows", pd.DataFrame({"id": AWKWARD, "=mean": -0.5}))
    words = [Paragraph(AWKWARD[0]), Notes(AWKWARD), Facts({AWKWARD[0]: AWKWARD[1]})]
    page = show(*words, bars(AWKWARD), table)

    assert page.each("li") == AWKWARD
    assert not page.each("p b, li b, h1 b, dt b")
    assert [row["id"] for row in page.rows("rows")] == AWKWARD
    assert [mark["name"] for mark in page.marks("bars", "rect")] == AWKWARD

    defused = [text.replace("=", "'=") for text in AWKWARD]
    assert page.tsv("rows") == [{"id": text, "'=mean": "-0.5"} for text in defused]
    assert [row["name"] for row in page.tsv("bars")] == defused
    assert json.loads(page.download("rows", "JSON")) == table.data.to_dict("records")
    svg = ElementTree.fromstring(page.download("bars", "SVG"))
    assert set(AWKWARD) <= set(svg.itertext())
    assert page.download("rows", "TSV") == (page.folder / "data" / "rows.tsv").read_bytes()
    assert page.download("bars", "PNG").startswith(b"\x89PNG")

    page.browser.hover("#bars .mark-rect.role-mark path")
    assert page.each("#hover b")[0] == AWKWARD[0]


@in_both_browsers
def test_tables_sort_search_and_unfold(show):
    sizes = [np.nan, *range(39, 0, -1)]
    data = pd.DataFrame({"id": [f"f{i}" for i in range(40)], "size": sizes})
    page = show(Table("rows", "Rows", data))
    assert len(page.rows("rows")) == 15

    page.browser.click("#rows .more")
    page.browser.click("#rows th.number button")
    assert [row["size"] for row in page.rows("rows")] == [*map(str, range(1, 40)), ""]
    page.browser.click("#rows th.number button")
    assert [row["size"] for row in page.rows("rows")] == [*map(str, range(39, 0, -1)), ""]

    page.browser.fill("#rows input", "F3 37")
    assert [row["id"] for row in page.rows("rows")] == ["f3", "f37"]


def test_a_share_is_not_rounded_to_none_or_all(show):
    data = pd.DataFrame({"share": [0, 0.004, 0.5, 0.996, 1]})
    page = show(Table("shares", "Shares", data, formats={"share": ".0%"}))
    assert [row["share"] for row in page.rows("shares")] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_the_reader_picks_rows_in_a_narrow_window(show):
    page = show(bars(list("abcd"), pick="half"), width=380)
    assert [mark["name"] for mark in page.marks("bars", "rect")] == ["a", "b"]
    page.pick("bars", "second")
    ends = [mark["drawn"]["x"] + mark["drawn"]["width"] for mark in page.marks("bars", "rect")]
    assert [page.value_at("bars", "x", end) for end in ends] == pytest.approx([3.5, 4.5])


def test_the_fixture_notices_a_broken_chart(show, browser):
    broken = Figure("broken", "Broken", {"mark": "no such mark"}, pd.DataFrame({"x": [1]}))
    with pytest.raises(AssertionError):
        show(broken)
    assert browser.faults
    browser.faults.clear()


def test_the_fixture_notices_a_request(show, browser):
    with socket.create_server(("127.0.0.1", 0)) as own:
        address = f"http://127.0.0.1:{own.getsockname()[1]}/"
        page = show(Paragraph("text"))
        with page.tab.expect_request(address):
            page.tab.evaluate("address => { fetch(address).catch(() => 0); }", address)
        page.tab.goto("about:blank")
    assert address in browser.faults
    browser.faults.clear()


def test_users_text_cannot_be_a_field_name():
    with pytest.raises(ValueError, match="snake_case"):
        Figure("bad", "Bad", {}, pd.DataFrame({"mean:a.b": [1]}))


# Like QIIME 2 View's: the server knows nothing under /_/, and only the worker can answer there.
WORKER = """
oninstall = () => skipWaiting();
onactivate = (event) => event.waitUntil(clients.claim());
onfetch = (event) => event.respondWith(fetch(event.request.url.replace("/_/", "/archive/"))
  .then(async (found) => new Response(await found.blob())));
"""
REGISTER = """async () => {
  const controlled = new Promise((done) => (navigator.serviceWorker.oncontrollerchange = done));
  await navigator.serviceWorker.register("worker.js");
  await controlled;
}"""


@pytest.fixture
def viewer(browser, tmp_path):
    """The address at which a service worker serves the page in tmp_path/archive."""
    (tmp_path / "archive").mkdir()
    (tmp_path / "worker.js").write_text(WORKER)
    (tmp_path / "index.html").write_text("<!DOCTYPE html><link rel=icon href=data:,>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        origin = f"http://127.0.0.1:{server.server_port}/"
        browser.allowed.append(origin)
        try:
            browser.goto(origin, 1100)
            browser.evaluate(REGISTER)
            yield f"{origin}_/index.html"
        finally:
            browser.allowed.remove(origin)
            server.shutdown()


@in_both_browsers
@pytest.mark.parametrize("served", [True, False])
def test_every_download_works_through_a_service_worker_and_from_disk(
    served, viewer, open_page, tmp_path, monkeypatch
):
    table = Table("rows", "Rows", pd.DataFrame({"id": ["a"], "size": [2.5]}))
    monkeypatch.setattr(size, "DATA_BYTES", 3000)  # so that the second file is compressed
    files = [
        File(name, name, pd.DataFrame({"id": ["b"] * n}), n)
        for name, n in [("all", 1), ("more", 9999)]
    ]
    write_page(tmp_path / "archive", "Page", [Section("", [bars(list("ab")), table, *files])])
    page = open_page(tmp_path / "archive", address=viewer if served else None)
    assert page.download("rows", "TSV") == b"id\tsize\na\t2.5\n"
    assert json.loads(page.download("rows", "JSON")) == [{"id": "a", "size": 2.5}]
    assert page.download("bars", "TSV").endswith(b"b\t2.5\tsecond\n")
    assert page.download("bars", "SVG").startswith(b"<svg")
    assert page.download("bars", "PNG").startswith(b"\x89PNG")
    if not served and isinstance(page.browser, Firefox):
        return  # It holds a copy of a local file back, unfinished, and this driver sees no dialogs.
    assert page.browser.download("#all") == ("all.tsv", b"id\nb\n")
    name, content = page.browser.download("#more")
    assert (name, gzip.decompress(content)) == ("more.tsv.gz", b"id\n" + b"b\n" * 9999)


@in_both_browsers
def test_a_saved_figure_is_whole_and_the_same_from_any_window(show):
    names = ["Sizes", "b", *(f"{'a very long name ' * 9}{i}" for i in range(2))]
    saved = []
    for width in (500, 1300):
        page = show(bars(names, pick="half"), width=width)
        page.pick("bars", "second")
        assert any(label.endswith("…") for label in page.labels("bars"))
        saved.append([page.save("bars", "SVG"), page.download("bars", "PNG")[16:24]])
    assert saved[0] == saved[1]
    name, svg = saved[0][0]
    assert name == "Sizes_second_diet-β-γ.svg"
    texts = list(ElementTree.fromstring(svg).itertext())
    assert texts.count(names[-1]) == 2  # on the axis, and in the legend
    assert "…" not in "".join(texts)


@pytest.mark.parametrize(
    ("typed", "found"),
    [("Dorea (967)", [0]), ("Dorea (967),", [0]), ("-18.1", [1]), ("−18.1%", [1]), ("12345", [2])],
)
def test_search_takes_text_as_it_is_printed_or_typed(show, typed, found):
    names = ["Dorea (967)", "Dorea (12)", "Blautia"]
    data = pd.DataFrame({"name": names, "change": [0.181, -0.181, 0.967], "reads": [1, 2, 12345]})
    page = show(Table("rows", "Rows", data, formats={"change": ".3p"}))
    page.browser.fill("#rows input", typed)
    assert [row["name"] for row in page.rows("rows")] == [names[i] for i in found]
    assert json.loads(page.download("rows", "JSON")) == data.iloc[found].to_dict("records")


@in_both_browsers
@pytest.mark.parametrize("denied", [False, True])
def test_the_methods_are_copied_by_keyboard_with_their_numbers(show, denied):
    page = show(Methods(["As in [1, 2]."], ["First work.", "Second work." * (1 + denied)]))
    if denied:
        page.browser.evaluate("() => { delete Navigator.prototype.clipboard; }")
    page.browser.press("Tab")
    page.browser.press("Enter")
    wait_for(lambda: page.each("[role=status]") == ["Copied"])
    page.browser.evaluate(
        "() => document.body.appendChild(document.createElement('textarea')).focus()"
    )
    page.browser.press("Control+v")
    (pasted,) = page.each("textarea", "node.value")
    expected = "As in [1, 2]. [1] First work. [2] " + "Second work." * (1 + denied)
    assert pasted.split() == expected.split()

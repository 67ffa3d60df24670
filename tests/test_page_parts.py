"""The parts that all pages share, in a real browser."""

import json
import socket
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from q2_featsel.visualizers.figures.charts import category, colours, guide, layer, quantity
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Facts, Figure, Notes, Paragraph, Section, Table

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
        write_page(tmp_path, AWKWARD[0], [Section(AWKWARD[1], parts)])
        return open_page(tmp_path, **options)

    return show_


def test_text_shows_as_typed_and_stays_text_in_downloads(show):
    table = Table("rows", "Rows", pd.DataFrame({"id": AWKWARD, "=mean": -0.5}))
    words = [Paragraph(AWKWARD[0]), Notes(AWKWARD), Facts({AWKWARD[0]: AWKWARD[1]})]
    page = show(*words, bars(AWKWARD), table)

    assert page.tab.locator("li").all_text_contents() == AWKWARD
    assert page.tab.locator("p b, li b, h1 b, dt b").count() == 0
    assert [row["id"] for row in page.rows("rows")] == AWKWARD
    assert [mark["name"] for mark in page.marks("bars", "rect")] == AWKWARD

    defused = [text.replace("=", "'=") for text in AWKWARD]
    assert page.tsv("rows") == [{"id": text, "'=mean": "-0.5"} for text in defused]
    assert [row["name"] for row in page.tsv("bars")] == defused
    assert json.loads(page.download("rows", "JSON")) == table.data.to_dict("records")
    svg = ElementTree.fromstring(page.download("bars", "SVG"))
    assert set(AWKWARD) <= set(svg.itertext())
    assert "\n'=1+1\t" in page.download("rows", "TSV").decode()
    assert page.download("bars", "PNG").startswith(b"\x89PNG")

    page.tab.locator("#bars .mark-rect.role-mark path").first.hover()
    assert page.tab.locator("#hover b").first.text_content() == AWKWARD[0]


def test_tables_sort_search_and_unfold(show):
    sizes = [np.nan, *range(39, 0, -1)]
    data = pd.DataFrame({"id": [f"f{i}" for i in range(40)], "size": sizes})
    page = show(Table("rows", "Rows", data))
    assert len(page.rows("rows")) == 15

    page.tab.click("#rows .more")
    heading = page.tab.get_by_role("button", name="size")
    heading.click()
    assert [row["size"] for row in page.rows("rows")] == [*map(str, range(1, 40)), ""]
    heading.click()
    assert [row["size"] for row in page.rows("rows")] == [*map(str, range(39, 0, -1)), ""]

    page.tab.fill("#rows input", "F3 37")
    assert [row["id"] for row in page.rows("rows")] == ["f3", "f37"]


def test_the_reader_picks_rows_in_a_narrow_window(show):
    page = show(bars(list("abcd"), pick="half"), width=380)
    assert [mark["name"] for mark in page.marks("bars", "rect")] == ["a", "b"]
    page.pick("bars", "second")
    ends = [mark["drawn"]["x"] + mark["drawn"]["width"] for mark in page.marks("bars", "rect")]
    assert [page.value_at("bars", "x", end) for end in ends] == pytest.approx([3.5, 4.5])


def test_the_fixture_notices_a_broken_chart(show, open_page):
    broken = Figure("broken", "Broken", {"mark": "no such mark"}, pd.DataFrame({"x": [1]}))
    with pytest.raises(AssertionError):
        show(broken)
    assert open_page.faults
    open_page.faults.clear()


def test_the_fixture_notices_a_request(show, open_page):
    with socket.create_server(("127.0.0.1", 0)) as own:
        address = f"http://127.0.0.1:{own.getsockname()[1]}/"
        page = show(Paragraph("text"))
        with page.tab.expect_console_message():
            page.tab.evaluate("address => fetch(address).catch(() => 0)", address)
    assert address in open_page.faults
    open_page.faults.clear()


def test_users_text_cannot_be_a_field_name():
    with pytest.raises(ValueError, match="snake_case"):
        Figure("bad", "Bad", {}, pd.DataFrame({"mean:a.b": [1]}))

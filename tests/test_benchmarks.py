"""The page that the benchmarks write."""

from benchmarks import page
from benchmarks.report import Row, Target, markdown


def test_a_section_is_renewed_and_the_others_stay_in_order(tmp_path):
    path, order = tmp_path / "speed.md", ["a", "b"]
    for name, text in [("b", "## Old"), ("a", "## First"), ("b", "## New")]:
        page.write(name, text, order, path)
    assert [line for line in path.read_text().splitlines() if "## " in line] == [
        "## First",
        "## New",
    ]


def test_floors_reach_the_console_and_not_the_page():
    row = Row("job", "table", "1 s", "peer 2 s", 2.0, Target(2.5, 5))
    assert row.missed
    assert "floor ≥ 2.5 MISSED" in str(row)
    assert markdown([row]).splitlines()[-1] == "|job|table|1 s|peer 2 s|2×|"

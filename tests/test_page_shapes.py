"""Every page draws for every kind of outcome and size of selection, whatever the text in it."""

import json

import numpy as np
import pandas as pd
import pytest

from q2_featsel.methods import views
from q2_featsel.methods.selection import isis, lasso, mutual_info, npfs
from q2_featsel.study.outcomes import kinds
from q2_featsel.visualizers.outcomes.base import presentations
from tests.page_inputs import KINDS, Inputs, study

AWKWARD = ["</script><b>x", "say \"a\" \\ 'b'", "a.b[0]", "Émile β", "=1+1", "0012", "1e5"]
AWKWARD += ["000013989.1259608", "constructor"]


def test_every_kind_of_outcome_has_a_presentation():
    assert set(presentations()) == set(kinds.KINDS) == {"classes", "number", "ranks"}


def all_pages(view, inputs, importance, details, kind="two classes", **options):
    """Open each page in turn, and give its name with it."""
    table, metadata = inputs.table, inputs.metadata
    arguments = {
        "abundance_differences": (table, importance, metadata),
        "report": (table, importance, details, metadata),
        "summarize": (details,),
        "compare": (importance, importance.iloc[::-1].cumsum()),
        "annotate": (importance,),
    }
    if kind != "two classes":
        # These two never see the outcome, so one kind is enough.
        del arguments["compare"], arguments["annotate"]
    for name, given in arguments.items():
        yield name, view(getattr(views, name), *given, taxonomy=inputs.taxonomy, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_no_features(view, kind):
    inputs = study(kind, n_markers=0)
    importance, details = inputs.select(npfs, n_bootstraps=20)
    assert details.run.n_selected == 0
    expected = {
        "abundance_differences": ("No feature was selected", []),
        "report": ("Nothing stands out from chance", ["volcano", "global-test"]),
        "summarize": ("Nothing stands out from chance", ["scores", "global-test", "frequencies"]),
        "compare": ("nothing to compare", []),
        "annotate": ("nothing to count", []),
    }
    for name, page in all_pages(view, inputs, importance, details, kind):
        words, figures = expected[name]
        assert words in page.tab.inner_text(".answer")
        assert page.figures == figures


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("size", "width"), [(1, 380), (500, 1100)])
def test_one_feature_and_many(view, kind, size, width):
    inputs = study(kind, n_features=700)
    importance, details = inputs.select(mutual_info, criterion="mim", n_features=size)
    expected = {
        "abundance_differences": ("differences", "rect", min(size, 15), "features"),
        "report": ("differences", "rect", min(size, 15), "features"),
        "summarize": ("scores", "rect" if size == 1 else "symbol", size, "features"),
        "compare": ("ranks", "symbol", size, "consensus"),
        "annotate": ("counts", "rect", 1 if size == 1 else 20, "features"),
    }
    for name, page in all_pages(view, inputs, importance, details, kind, width=width):
        figure, mark, n_marks, table = expected[name]
        assert len(page.marks(figure, mark)) == n_marks
        assert len(page.tsv(table)) == size
        if name in ("report", "summarize"):
            assert page.tab.inner_text(".answer").startswith("Ranked, not tested")


def awkward_study(kind):
    plain = study(kind)
    importance, _ = plain.select(mutual_info, criterion="mim", n_features=len(AWKWARD))
    counts = plain.counts.rename(columns=dict(zip(importance.index, AWKWARD, strict=False)))
    counts.index = [*AWKWARD, *counts.index[len(AWKWARD) :]]
    labels = plain.labels
    if kind != "number":
        labels = labels.map(dict(zip(labels.unique(), AWKWARD[4::-2], strict=False)))
    # Half of them take their names from a lineage, and the others keep their ids.
    taxonomy = pd.Series({text: f"k__Bacteria; g__Genus {text}" for text in AWKWARD[::2]})
    return Inputs(counts, labels.set_axis(counts.index).rename(AWKWARD[1]), taxonomy)


def as_cell(text):
    return "'" + text if text.startswith("=") else text


def test_awkward_text_shows_as_typed_on_every_page(view):
    inputs = awkward_study("several classes")
    importance, details = inputs.select(mutual_info, criterion="mim", n_features=len(AWKWARD))
    names = {text: f"Genus {text}" if text in inputs.taxonomy else text for text in AWKWARD}
    figures = {"summarize": "scores", "compare": "consensus-ranks"}
    for name, page in all_pages(view, inputs, importance, details):
        table = "consensus" if name == "compare" else "features"
        rows = page.rows(table)
        assert {row["Feature ID"]: row["Name"] for row in rows} == names
        assert {row["Lineage"] for row in rows} == {"", *inputs.taxonomy}
        assert {row["Feature ID"] for row in page.tsv(table)} == set(map(as_cell, AWKWARD))
        assert {row["Feature ID"] for row in json.loads(page.download(table, "JSON"))} == set(
            AWKWARD
        )
        if name != "annotate":
            assert set(names.values()) <= set(page.labels(figures.get(name, "differences")))
        assert not page.tab.locator("main p b, td b, dd b, option b").count()
        if name == "report":
            assert set(inputs.labels) <= set(page.labels("heatmap"))
            assert set(inputs.labels) <= set(page.labels("distributions"))
            page.pick("differences", "a.b[0] versus =1+1")
            assert {"← Higher in =1+1", "Higher in a.b[0] →"} <= set(page.labels("differences"))
            cells = {
                cell for figure in page.figures for row in page.tsv(figure) for cell in row.values()
            }
            assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(("action", "figure"), [(lasso, "paths"), (isis, "membership")])
def test_awkward_text_in_the_linear_models_figures(view, action, figure):
    inputs = awkward_study("number")
    importance, details = inputs.select(action, n_features=5)
    page = view(views.summarize, details)
    awkward = set(importance.index[:5]) & set(AWKWARD)
    assert len(awkward) >= 3
    assert awkward <= set(page.labels(figure))
    page = view(views.report, inputs.table, importance, details, inputs.metadata)
    assert f"Rises with {AWKWARD[1]} →" in page.labels("differences")
    assert AWKWARD[1] in page.labels("scatter")


def test_many_classes_with_long_names_leave_room_for_the_marks(view):
    plain = study()
    labels = pd.Series([f"{'a long name ' * 4}{i % 22}" for i in range(90)], plain.labels.index)
    inputs = Inputs(plain.counts, labels.rename("site"))
    importance, details = inputs.select(mutual_info, criterion="mim", n_features=3)
    page = view(views.report, inputs.table, importance, details, inputs.metadata)
    assert page.tab.locator("#differences option").count() == 21
    assert 0 < page.value_at("distributions", "concat_1_x", 100) < 1
    assert float(page.tab.get_attribute("#distributions svg", "width")) < 1000


def test_a_transformed_table_is_shown_as_it_is(view):
    plain = study()
    values = np.log1p(plain.counts)
    inputs = Inputs(values - values.mean(), plain.labels)
    importance, details = inputs.select(lasso, abundance="raw", n_features=3)
    page = view(views.report, inputs.table, importance, details, inputs.metadata)
    means = inputs.counts.groupby(inputs.labels).mean()
    for bar in page.marks("differences", "rect"):
        expected = means.loc["case", bar["id"]] - means.loc["control", bar["id"]]
        assert bar["difference"] == pytest.approx(expected)
    assert "elative abundance" not in page.text

"""The figures and the words of `report` and `summarize`."""

import re

import numpy as np
import pandas as pd
import pytest
import qiime2

from q2_featsel.errors import InputError
from q2_featsel.methods.selection import (
    isis,
    lasso,
    lefse,
    mutual_info,
    npfs,
    random_forest,
    stability,
)
from q2_featsel.methods.views import report, summarize
from q2_featsel.selectors.record import ScreeningRound
from q2_featsel.study.record import OutcomeRecord
from q2_featsel.visualizers.text.answer import highlights, verdict
from q2_featsel.visualizers.text.methods import selection_paragraph
from q2_featsel.visualizers.text.references import References
from tests.page_inputs import Inputs, study
from tests.shared_data import load


def test_the_report_agrees_with_the_table(view):
    inputs = study()
    importance, details = inputs.select(npfs, n_bootstraps=30)
    page = view(report, inputs.table, importance, details, inputs.metadata)
    selected, relative = importance.index[importance["importance"] > 0], inputs.relative

    answer = page.tab.inner_text(".answer")
    n_eligible = ((relative > 0).sum() >= details.run.features.min_present).sum()
    assert answer.startswith(
        f"{len(selected)} of {n_eligible} features are linked to “status” beyond chance"
    )
    means = relative.groupby(inputs.labels).mean()
    for id_ in selected[:3]:
        assert re.search(rf"{id_}.*?higher in “(\w+)", answer)[1] == means[id_].idxmax()

    assert set(page.each("#distributions .role-legend-label text")) == set(inputs.labels)
    shown = {(bar["id"], bar["group"]): bar for bar in page.marks("distributions", "rect")}
    assert len(shown) == 2 * len(selected)
    for (id_, label), bar in shown.items():
        values = relative.loc[inputs.labels == label, id_]
        drawn = page.value_at("distributions", "concat_1_x", bar["drawn"]["width"])
        assert drawn == pytest.approx((values > 0).mean(), rel=1e-4)
    for dot in page.marks("distributions", "symbol"):
        values = relative.loc[inputs.labels == dot["group"], dot["id"]]
        drawn = page.value_at("distributions", "concat_0_x", dot["drawn"]["x"])
        expected = values[values > 0].quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        np.testing.assert_allclose(
            [dot["p5"], dot["p25"], drawn, dot["p75"], dot["p95"]], expected, 1e-4
        )

    cells = {(cell["samples"], cell["label"]): cell for cell in page.marks("heatmap", "rect")}
    present = relative[selected].stack().loc[lambda values: values > 0]
    for (sample, id_), value in present.items():
        assert cells[sample, id_]["abundance"] == pytest.approx(value, rel=1e-4)
        assert cells[sample, id_]["group"] == inputs.labels[sample]
    assert sum(cell["abundance"] > 0 for cell in cells.values()) == len(present)


def test_a_wide_heatmap_pools_samples_within_classes(tmp_path):
    once = study()
    ids = [f"s{i:03}" for i in range(450)]
    counts, labels = (pd.concat([part] * 5).set_axis(ids) for part in (once.counts, once.labels))
    # Exact copies would be refused.
    counts.iloc[:, -1] += np.arange(450) // 90
    inputs = Inputs(counts, labels)
    importance, details = inputs.select(mutual_info, n_features=4)
    report(tmp_path, inputs.table, importance, details, inputs.metadata)
    cells = pd.read_csv(tmp_path / "data" / "heatmap.tsv", sep="\t")
    assert cells["start"].nunique() <= 200
    totals = (cells["abundance"] * (cells["end"] - cells["start"])).groupby(
        [cells.group, cells.label]
    )
    expected = inputs.relative.groupby(inputs.labels).sum().stack()
    np.testing.assert_allclose(totals.sum(), expected[totals.sum().index], rtol=1e-4)


@pytest.mark.parametrize(
    ("action", "settings", "claim", "phrases"),
    [
        (
            npfs,
            {"criterion": "mim", "n_bootstraps": 25, "fdr": 0.2},
            "at most 20%",
            ["25 bootstraps", "to 0.2", "MIM"],
        ),
        (
            npfs,
            {"criterion": "mim", "n_bootstraps": 25, "fdr": 1.0},
            "from pure noise",
            ["binomial test"],
        ),
        (
            mutual_info,
            {"criterion": "mrmr", "binning": "uniform", "bins": 7, "min_prevalence": 0.1},
            "Ranked, not tested",
            ["mRMR", "7 bins of equal width", "10% of samples", "Peng H", "not a test"],
        ),
        (
            lasso,
            {"l1_ratio": 0.5, "folds": 4, "random_state": 9},
            "the elastic net keeps",
            ["L1 ratio 0.5", "4-fold", "seed 9", "log relative", "Zou H"],
        ),
        (lasso, {"strength": 50.0}, "kept none", ["λ = 50", "No feature was selected"]),
        (lefse, {"threshold": 2.5}, "from pure noise", ["exceed 2.5", "Segata"]),
        (random_forest, {"n_estimators": 20}, "Ranked, not tested", ["20 trees", "Breiman"]),
        (stability, {"n_bootstraps": 10}, "beyond chance", ["10 bootstraps", "Tibshirani"]),
        (
            isis,
            {"penalty": "mcp", "tune": "bic", "abundance": "clr"},
            "ISIS-MCP keeps",
            ["iterative sure", "MCP penalty", "by BIC", "centred log-ratios"],
        ),
    ],
)
def test_the_words_follow_the_run(action, settings, claim, phrases):
    _, details = study().select(action, **settings)
    references = References()
    text = selection_paragraph(details.run, references.cite)
    cited = {int(n) for numbers in re.findall(r"\[([\d, ]+)]", text) for n in numbers.split(",")}
    assert cited == set(range(1, len(references.cited()) + 1))
    assert claim in verdict(details.run)
    for phrase in phrases:
        assert phrase in " ".join([text, *references.cited()])
    assert ("global permutation test" in text) == ("beyond chance" in verdict(details.run))


def test_a_feature_that_peaks_in_the_middle_is_given_no_direction():
    features = pd.DataFrame({"label": ["a", "b", "c"], "effect_size_low": [-0.1, -0.5, -0.9]})
    features["effect_size_high"] = [0.2, -0.1, -0.5]
    features["direction"] = ["positive", "negative", "negative"]
    expected = "They are a, with no steady trend; and b and c, both falling with “pH”."
    assert highlights(OutcomeRecord("pH", "number", [], []), features) == expected


def test_the_opening_says_when_presence_and_abundance_disagree():
    features = pd.DataFrame({"label": ["a", "b"], "higher_in": "high"})
    features[["log2_fold_change_low:high", "log2_fold_change_high:high"]] = [[1, 2], [1, 2]]
    features[["log_odds_ratio_low:high", "log_odds_ratio_high:high"]] = [[-2, 0.1], [-2, -1]]
    outcome = OutcomeRecord("y", "classes", ["low", "middle", "high"], [9, 9, 9])
    assert highlights(outcome, features) == (
        "They are a and b, both highest in “high”. For b, presence and abundance where present go "
        "opposite ways."
    )


def test_the_report_refuses_another_outcome(tmp_path):
    inputs = study()
    importance, details = inputs.select(mutual_info)
    other = inputs.column(np.arange(90) % 2, "sex")
    with pytest.raises(InputError, match="not the outcome"):
        report(tmp_path, inputs.table, importance, details, other)


@pytest.mark.parametrize("kind", ["two classes", "number"])
def test_the_report_refuses_other_values_under_the_same_names(tmp_path, kind):
    inputs = study(kind)
    outputs = inputs.select(mutual_info)
    reordered = inputs.column(np.roll(inputs.labels, 7), "status")
    rooted = Inputs(np.sqrt(inputs.counts), inputs.labels)
    for table, column in (inputs.table, reordered), (rooted.table, inputs.metadata):
        with pytest.raises(InputError, match="not those of the run"):
            report(tmp_path, table, *outputs, column)
    report(tmp_path, Inputs(inputs.relative, inputs.labels).table, *outputs, inputs.metadata)


def test_frequencies_stand_against_permutations_and_threshold(view):
    _, details = study().select(npfs, criterion="mim", n_bootstraps=30)
    page = view(summarize, details)
    read = lambda mark: page.value_at("frequencies", "y", mark["drawn"]["y"])  # noqa: E731
    real = np.array([read(dot) for dot in page.marks("frequencies", "symbol")])
    np.testing.assert_allclose(real, details.features["frequency"].nlargest(len(real)), atol=1e-9)
    (threshold,) = page.marks("frequencies", "rule")
    n_below = details.run.resolved.kept_by_q_value
    assert (real >= read(threshold) - 1e-9).sum() + n_below == details.run.n_selected
    assert (f"adds {n_below} from below" in page.tab.inner_text("body")) == (n_below > 0)
    assert {point["permutation"] for point in page.marks("frequencies", "line")} == set(range(20))
    assert len(page.marks("global-test", "rect")) == len(details.run.curves.global_test.permuted)


def test_the_lassos_curves(view):
    _, details = study().select(lasso)
    page = view(summarize, details)
    lowest = max(page.marks("cross-validation", "symbol"), key=lambda dot: dot["drawn"]["y"])
    (chosen,) = page.marks("cross-validation", "rule")
    assert chosen["drawn"]["x"] == pytest.approx(lowest["drawn"]["x"])
    at_chosen = {
        point["id"]: page.value_at("paths", "y", point["drawn"]["y"])
        for point in page.marks("paths", "line")
        if np.isclose(point["strength"], lowest["strength"])
    }
    expected = details.features["coefficient"][: details.run.n_selected]
    assert at_chosen == pytest.approx(expected.to_dict(), abs=0.02)


def test_features_enter_and_leave_in_rounds(view):
    _, details = study().select(isis)
    a, b, c = details.features.index[:3]
    details.run.curves.rounds = [
        ScreeningRound(1, [a, b], [], 2, 9.0),
        ScreeningRound(2, [c], [a], 2, 8.0),
        ScreeningRound(3, [], [], 2, 7.0),
    ]
    page = view(summarize, details)
    states = {(dot["round"], dot["id"]): dot["state"] for dot in page.marks("membership", "symbol")}
    assert [states.get((round_, a)) for round_ in (1, 2, 3)] == ["Entered", "Left", None]
    assert [states.get((round_, c)) for round_ in (1, 2, 3)] == [None, "Entered", "Stayed"]
    assert [(row["Entered"], row["Left"]) for row in page.rows("rounds")][1] == (c, a)


@pytest.mark.parametrize("column", ["diet", "diet_type"])
def test_the_report_on_american_gut_is_under_5_mb(tmp_path, column):
    data = load("agp-diet")
    metadata = qiime2.Metadata.load(str(data.folder / "metadata.tsv")).get_column(column)
    importance, details = mutual_info(data.biom, metadata, criterion="mim", n_features=500)
    report(tmp_path, data.biom, importance, details, metadata, taxonomy=data.taxonomy["Taxon"])
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 4.5e6

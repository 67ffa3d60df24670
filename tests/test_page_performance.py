from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import auc

from q2_featsel import Plan, evaluate, take_in
from q2_featsel.methods.evaluation import performance
from q2_featsel.types.scores import read_scores, write_scores
from q2_featsel.visualizers.text.performance import candidate_name
from tests.page_inputs import KINDS, study

PLAN = Plan(sizes=[2, 6], classifiers=["svm", "logistic"], folds=3)
AWKWARD = ['</script>"a.b[0]', "=é'1"]


def scored(counts, labels, plan=PLAN, rows=slice(None), holdout=None, test=None, **design):
    def taken_in(rows, **design):
        ids = {"sample_ids": counts.index[rows], "feature_ids": counts.columns}
        return take_in(counts.to_numpy()[rows], labels[rows], **ids, **design)

    scores = evaluate(taken_in(rows, **design), plan, holdout=holdout, test=test and taken_in(test))
    return read_scores(write_scores(scores))


@pytest.mark.parametrize("kind", KINDS)
def test_the_whole_page_draws_the_folds_means(kind, view):
    inputs, plan = study(kind), replace(PLAN, learning_curve=True, select_first=True)
    design = {"rows": slice(70), "test": slice(70, 90), "covariates": np.arange(70) % 2}
    scores = scored(inputs.counts, inputs.labels, plan, **design)
    page = view(performance, scores, inputs.taxonomy, width=420 if kind == "number" else 1100)
    fits = {"number": ["predictions"], "two classes": ["roc", "calibration", "precision"]}
    fits["several classes"] = [*fits["two classes"], "confusion"]
    performance_figures = [f"performance-{name}" for name in ("estimates", *fits[kind])]
    others = ["select-first", "learning-curve", "run-time"]
    assert page.figures == ["grid", *performance_figures, *others]
    opening = page.answer.removeprefix("No combination is clearly better than chance. ")
    assert opening.startswith(
        f"The best combination is {candidate_name(scores.record.choice.best)}"
    )
    assert f"all samples, {candidate_name(scores.record.test.scored)} scores" in page.answer
    assert "The covariates alone score" in page.answer
    assert "no estimate of prediction" in page.text

    folds, metric = scores.folds.query("protocol == 'nested'"), scores.run["metric"]
    points = page.marks("grid", "symbol")
    assert len(points) == 8
    for point in points:
        own = folds[(folds["selector"] == point["selector"]) & (folds["size"] == point["size"])]
        own = own[own["classifier"].str.startswith("sv") == point["classifier"].startswith("S")]
        assert point["score"] == pytest.approx(np.average(own[metric], weights=own["weight"]))
    drawn = {point["model"]: point for point in page.marks("performance-estimates", "symbol")}
    assert len(drawn) == 7
    at = page.value_at("performance-estimates", "x", drawn["Signature"]["drawn"]["x"])
    assert at == pytest.approx(scores.headline.score)
    assert len(page.tsv("folds")) == len(scores.folds)


def test_the_roc_curve_and_the_table_agree_with_the_scores(view):
    scores = scored(study().counts, study().labels)
    page = view(performance, scores)
    curve = pd.DataFrame(page.tsv("performance-roc")).query("model == 'Signature'")
    area = auc(curve["fpr"].astype(float), curve["tpr"].astype(float))
    assert area == pytest.approx(scores.headline.score, abs=0.006)
    means = scores.folds.groupby(["protocol", "classifier", "selector", "size"])["auc"].mean()
    row = page.rows("grid-nested")[1]
    assert (row["Classifier"], row["Selector"]) == ("SVM", "lasso")
    assert row["2"] == f"{means['nested', 'svm', 'lasso', 2]:.2f}"
    assert row["All features"] == f"{means['nested', 'svm', 'all-features', 0]:.2f}"


def test_users_text_stays_text(view):
    inputs = study()
    labels = inputs.labels.map(dict(zip(["case", "control"], AWKWARD, strict=True)))
    holdout = pd.Series(AWKWARD * 45, name=AWKWARD[0])
    scores = scored(
        inputs.counts.add_prefix(AWKWARD[0]), labels.rename(AWKWARD[1]), holdout=holdout
    )
    page = view(performance, scores)
    assert {row["Held out"] for row in page.rows("performance-held-out")} == set(AWKWARD)
    assert page.rows("frequencies")[0]["Feature"].startswith(AWKWARD[0])
    assert f"predicts “{AWKWARD[1]}”" in page.text


@pytest.mark.parametrize(
    ("plan", "sentence"),
    [
        (
            Plan(["isis"], [0], ["lda"], folds=3),
            "No fold of the cross-validation selected anything",
        ),
        (replace(PLAN, grid_only=True), "there is no estimate"),
        (Plan(["mim"], [500], ["lda"], folds=3), "not clearly above chance"),
    ],
)
def test_noise_is_called_chance(plan, sentence, view):
    inputs = study(n_markers=0, n_features=600)
    assert sentence in view(performance, scored(inputs.counts, inputs.labels, plan)).text


def test_nothing_selected_draws_no_curve_and_gives_no_score(view):
    inputs = study(n_markers=0, n_features=600)
    page = view(performance, scored(inputs.counts, inputs.labels, Plan(["isis"], [0], folds=3)))
    assert "AUC of" not in page.answer
    assert "performance-roc" not in page.figures
    assert [mark["model"] for mark in page.marks("performance-estimates", "symbol")] == [
        "All features"
    ]


def test_folds_that_cannot_be_scored_draw_no_grid(view):
    inputs = study()
    country = np.where((inputs.labels == "control") & (np.arange(90) < 45), "Denmark", "Spain")
    page = view(performance, scored(inputs.counts, inputs.labels, holdout=country))
    assert page.answer.startswith("Prediction could not be measured")
    assert "two classes both inside and outside" in page.answer
    assert "grid" not in page.figures


def test_cohorts_get_their_intervals_and_a_matrix(view):
    inputs, cohorts = study(), np.repeat([*AWKWARD, "third"], 30)
    plan = Plan(["mim"], [6], ["weighted-ridge"])
    scores = scored(inputs.counts, inputs.labels, plan, cohorts=cohorts)
    page = view(performance, scores)
    for row in page.rows("performance-held-out"):
        assert float(row["From"]) < float(row["AUC"]) <= float(row["To"])
    cells = {(c["trained_on"], c["held_out"]) for c in page.marks("performance-transfer", "rect")}
    trained = [*set(cohorts), "All the others"]
    assert cells == {(a, b) for a in trained for b in set(cohorts) if a != b}


def test_the_test_tables_missing_features_are_listed(view):
    inputs, plan = study(), Plan(["mim"], [6], ["lda"], folds=3)
    train = take_in(inputs.counts[:60], inputs.labels)
    signature = evaluate(train, plan, test=take_in(inputs.counts[60:], inputs.labels)).record.test
    test = take_in(inputs.counts[60:].drop(columns=signature.signature[1]), inputs.labels)
    rows = view(performance, evaluate(train, plan, test=test)).rows("test-signature")
    assert [row["Feature"] for row in rows] == signature.signature
    assert [row["In the test table"] for row in rows] == ["yes", "missing", *["yes"] * 4]

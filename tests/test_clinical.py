"""Calibration, precision, sensitivity, added value and cohorts, against scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics

from q2_featsel import Plan, evaluate, take_in
from q2_featsel.datasets import simulate
from q2_featsel.evaluation.splits import blocks_of, inner_splits
from q2_featsel.stats import clinical

seeded = settings(max_examples=20, deadline=None, derandomize=True, database=None)


@seeded
@given(st.integers(0, 2**32 - 1))
def test_the_measures_are_those_of_other_libraries(seed):
    rng = np.random.default_rng(seed)
    chance, units = rng.uniform(0.05, 0.95, 80).round(1).clip(0.05, 0.95), np.arange(80)
    y = rng.random(80) < chance
    both = np.column_stack([1 - chance, chance])
    assert clinical.brier_score(y, both, units).score == pytest.approx(
        metrics.brier_score_loss(y, chance)
    )
    assert clinical.precision_recall(y, chance)[1] == pytest.approx(
        metrics.average_precision_score(y, chance)
    )
    best = optimize.minimize(
        lambda b: metrics.log_loss(y, special.expit(b[0] + b[1] * special.logit(chance))), [0, 1]
    )
    assert clinical.calibration_slope(y, chance, units).score == pytest.approx(best.x[1], abs=0.01)
    share = clinical.proportion(y, units)
    expected = stats.binomtest(y.sum(), 80).proportion_ci(method="wilson")
    assert (share.low, share.high) == pytest.approx(tuple(expected))


@seeded
@given(st.integers(2, 12))
def test_no_inner_fit_sees_the_fold_that_it_serves(n_folds):
    study, folds = take_in(np.ones((60, 2)), np.arange(60) < 30), np.arange(60) % n_folds
    splits, blocks = inner_splits(study, folds, np.random.default_rng(0)), blocks_of(folds)
    for block in np.unique(blocks):
        own = [(train, used_by == block) for train, used_by in splits if (used_by == block).any()]
        assert not any((train & test).any() for train, test in own)
        assert not any((train | test)[blocks == block].any() for train, test in own)
        assert (sum(test for _, test in own) == (blocks != block)).all()


@pytest.mark.parametrize("classifier", ["logistic", "weighted-ridge"])
def test_held_out_probabilities_are_calibrated(classifier):
    data = simulate(500, 60, n_markers=6, effect=0.35, seed=3)
    scores = evaluate(take_in(data.table, data.labels), Plan(["jmi"], [8], [classifier], folds=5))
    rows = scores.predictions
    y, chance = rows["observed"] == "case", rows["probability:case"]
    assert scores.measure("brier").score == pytest.approx(metrics.brier_score_loss(y, chance))
    assert scores.measure("brier").score < scores.measure("brier-of-base-rate").score - 0.05
    assert 0.8 < scores.measure("calibration-slope").score < 1.25
    assert scores.measure("specificity").score == pytest.approx(0.9, abs=0.05)
    assert scores.measure("sensitivity").score > 0.4


def test_the_confusion_matrix_counts_the_likeliest_classes():
    data = simulate(120, 40, n_markers=6, effect=0.6, n_classes=3)
    scores = evaluate(take_in(data.table, data.labels), Plan(["jmi"], [6], ["lda"], folds=4))
    rows, classes = scores.predictions, scores.record.outcome.classes
    likeliest = rows.filter(like="probability:").idxmax(axis=1).str.removeprefix("probability:")
    expected = metrics.confusion_matrix(rows["observed"], likeliest, labels=classes)
    assert scores.confusion["n"].tolist() == expected.ravel().tolist()


@pytest.mark.parametrize("n_markers", [0, 6])
def test_the_added_value_is_the_paired_difference(n_markers):
    data = simulate(240, 60, n_markers=n_markers, effect=0.5)
    age = (data.labels == "case") + np.random.default_rng(0).normal(0, 1.5, 240)
    plan = Plan(["jmi"], [6], ["weighted-ridge"], folds=5)
    scores = evaluate(take_in(data.table, data.labels, covariates={"age": age}), plan)
    added = scores.measure("added-value")
    both, alone = (scores.estimate(m).score for m in ("signature-and-covariates", "covariates"))
    assert added.score == pytest.approx(both - alone)
    assert added.low > 0 if n_markers else added.low < 0 < added.high


def test_cohorts_are_held_out_in_turn_and_crossed():
    data, cohorts = simulate(240, 60, n_markers=6, effect=0.5), np.repeat(list("abcd"), 60)
    labels = data.labels.copy()
    labels[180:] = np.random.default_rng(0).permutation(labels[180:])
    plan = Plan(["jmi"], [6], ["logistic"])
    table = evaluate(take_in(data.table, labels, cohorts=cohorts), plan).cohorts
    rows = table.fillna({"trained_on": "others"}).set_index(["trained_on", "held_out"])
    assert len(rows) == 16
    assert rows.loc["others", "low"].gt(0.5).tolist() == [True, True, True, False]

    first, second = (take_in(data.table[at], labels[at]) for at in (slice(60), slice(60, 120)))
    direct = evaluate(first, plan, test=second).estimate(protocol="external")
    assert rows.loc[("a", "b"), "score"] == pytest.approx(direct.score)


def test_a_fold_without_a_model_has_no_score():
    data = simulate(80, 40, n_markers=3)
    country = np.where((data.labels == "case") | (np.arange(80) % 3 == 0), "Spain", "Denmark")
    scores = evaluate(
        take_in(data.table, data.labels), Plan(["jmi"], [3], ["lda"]), holdout=country
    )
    assert scores.headline is None
    assert "all had the same outcome" in scores.record.fold_notes[-1]


def test_the_choice_is_the_best_and_the_smallest_within_noise():
    data = simulate(200, 80, n_markers=4, effect=0.6, seed=1)
    plan = Plan(["mim"], [1, 4, 5, 30], ["logistic"], folds=5)
    scores = evaluate(take_in(data.table, data.labels), plan)
    grid, choice = scores.grid[:4].set_index("size"), scores.record.choice
    assert choice.best.size == grid["auc"].idxmax()
    assert choice.smallest.size == 4
    assert ((grid["low"] < grid["auc"]) & (grid["auc"] < grid["high"])).all()

"""Nested cross-validation: chance where there is no signal, and honest intervals where there is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from q2_featsel import LefseSelector, Plan, evaluate, take_in
from q2_featsel.datasets import load_mouse_diet, simulate, simulate_dense
from q2_featsel.evaluation.experiment import Experiment
from q2_featsel.evaluation.names import ADDED_VALUE, EXTERNAL, NESTED
from q2_featsel.evaluation.records import FoldTask
from q2_featsel.evaluation.summary import summarise
from tests import confounding as make
from tests.shared_data import load
from tests.test_comparators import published_lefse
from tests.test_evaluation import study_of_fit
from validation.designs import cohort_crc, gradient_soils
from validation.page import publish

SMALL = Plan(sizes=[10, 50], classifiers=["svm", "logistic"], folds=5)
JMI = Plan(["jmi"], [15], ["logistic"], grid_only=True)


def means(runs):
    """Over the runs: the grid under each protocol, the headline, and its interval's coverage."""
    rows = []
    for scores in runs:
        grid = scores.grid[scores.grid["selector"].isin(scores.record.plan.selectors)]
        headline = scores.headline
        row = {"headline": headline.score, "covers 0.5": headline.low <= 0.5 <= headline.high}
        rows.append(grid.groupby("protocol")["auc"].mean().to_dict() | row)
    found = pd.DataFrame(rows).mean()
    print(f"\n{len(rows)} runs: {found.round(3).to_dict()}")
    return found


def test_pure_noise_of_the_papers_shape():
    plan = Plan(["jmi", "isis"], [10, 24], select_first=True)
    tables = (simulate_dense(145, 17_473, 0, seed) for seed in range(10))
    runs = [evaluate(take_in(data.table, data.labels), plan) for data in tables]
    found = means(runs)
    leaked = pd.concat(run.grid for run in runs).query(
        "protocol == 'select-first' and selector == 'isis' and size == 24"
    )
    remark = (
        f"On ten tables of pure noise, 145 × 17,473, the estimate is {found['headline']:.2f}; "
        f"`select_first` gives 24 ISIS features {leaked['auc'].mean():.2f}."
    )
    publish("evaluation", "noise", [], [], remark)
    assert list(found[["nested", "headline", "shuffled"]]) == pytest.approx([0.5] * 3, abs=0.05)
    assert leaked["auc"].min() > 0.9


def subjects(rng):
    example = load_mouse_diet()
    mice = example.metadata.loc[example.table.ids(), "mouse"]
    return make.label_per_subject(sparse.csc_array(example.table.matrix_data.T), mice, rng)


def depth(rng):
    table = load("agp-diet").table.tocsr()
    return make.thin_cases(
        make.random_labels(table[rng.choice(1949, 200, replace=False)], rng), rng
    )


def depth_as_proportions(rng):
    return make.as_proportions(depth(rng))


CONFOUNDED = {
    "Mouse": subjects,
    "Depth": depth,
    "Depth, as proportions": depth_as_proportions,
    "Cohort": cohort_crc,
    "Soil pH": gradient_soils,
}


def test_confounding_scores_as_chance_but_only_when_guarded():
    careless, guarded, unguarded = replace(SMALL, depth_correction="none"), [], []
    for confounded in CONFOUNDED.values():
        fits = [confounded(np.random.default_rng(seed)) for seed in range(20)]
        guarded.append(means(evaluate(study_of_fit(fit), SMALL) for fit in fits))
        unguarded.append(means(evaluate(take_in(fit["X"], fit["y"]), careless) for fit in fits[:5]))
    rows = [
        [label, *(f"{each['headline']:.2f}" for each in found)]
        for label, found in [("AUC, 20 runs", guarded), ("Without the guard, 5 runs", unguarded)]
    ]
    publish("evaluation", "confounded", ["Labels follow only", *CONFOUNDED], rows)
    assert pd.DataFrame(guarded)[["nested", "headline"]].to_numpy() == pytest.approx(0.5, abs=0.1)
    assert pd.DataFrame(unguarded)["headline"].min() > 0.6


@pytest.mark.parametrize(
    ("name", "column", "least"),
    [
        ("t2d-qin2012", "t2d", 0.70),
        ("t2d-karlsson2013", "t2d", 0.72),
        ("crc-5cohorts", "condition", 0.81),
    ],
)
def test_fifteen_jmi_features_predict(name, column, least):
    data = load(name)
    ids = {"sample_ids": data.sample_ids, "feature_ids": data.feature_ids}
    study = take_in(data.table, data.metadata[column], **ids)
    found = [evaluate(study, replace(JMI, repeats=5, random_state=s)).headline for s in range(5)]
    print(f"\n{name}: {found[0].score:.3f} ({found[0].low:.2f} to {found[0].high:.2f})")
    print("with seeds 0 to 4:", [round(float(headline.score), 3) for headline in found])
    assert found[0].score >= least


def coverage(n, n_markers, repeats, numeric):
    """Studies are drawn from one population; the truth is the mean score on the rest of it."""
    population = simulate(3_000, 200, n_markers, numeric=numeric, effect=0.35 + 0.15 * numeric)
    table, labels = population.table.tocsr(), population.labels
    plan, rng = replace(JMI, sizes=[5], folds=5, repeats=repeats), np.random.default_rng(0)
    headlines, truths = [], []
    for run in range(150):
        rows = rng.permutation(len(labels))
        own, rest = rows[:n], rows[n : n + 500]
        headlines.append(evaluate(take_in(table[own], labels[own]), plan).headline)
        if run < 60:
            train, test = (take_in(table[r], labels[r]) for r in (own[: n * 4 // 5], rest))
            (record,) = Experiment(train, plan, test=test).run([FoldTask(EXTERNAL)])
            truths.append(record.scores[0])
    found, truth = pd.DataFrame(headlines), np.mean(truths)
    return ((found["low"] <= truth) & (truth <= found["high"])).mean()


def test_the_interval_covers_the_methods_true_score():
    studies = [(30, 0, 1), (100, 0, 3), (30, 5, 1), (100, 5, 1), (300, 5, 1)]
    auc, r2 = ([coverage(*each, numeric) for each in studies] for numeric in (False, True))
    remark = (
        "In five simulated designs of 30 to 300 samples, 150 studies each, the interval covers the "
        f"true AUC in {min(auc):.0%} to {max(auc):.0%}, and R² in {min(r2):.0%} to {max(r2):.0%}."
    )
    publish("evaluation", "coverage", [], [], remark)
    assert min(auc + r2) >= 0.9


# Samples, the markers' effect, whether the outcome is a number, and repeats.
ADDED_VALUE_DESIGNS = {
    "AUC, no markers, 40 samples": (40, 0, False, 1),
    "AUC, no markers, 120 samples": (120, 0, False, 1),
    "AUC, weak markers, 120 samples, 2 repeats": (120, 0.3, False, 2),
    "AUC, strong markers, 60 samples": (60, 0.5, False, 1),
    "AUC, strong markers, 200 samples": (200, 0.5, False, 1),
    "R², no markers, 120 samples": (120, 0, True, 1),
    "R², strong markers, 120 samples": (120, 0.7, True, 1),
}


def added_values(n, effect, numeric, repeats):
    """What `train`'s model adds to a covariate, in 200 studies drawn from one population."""
    population = simulate(6_000, 100, 6 if effect else 0, seed=9, numeric=numeric, effect=effect)
    table, labels, rng = population.table.tocsr(), population.labels, np.random.default_rng(9)
    age = stats.zscore(labels if numeric else labels == "case") / 2 + rng.normal(size=len(labels))
    plan, found = Plan(["auto"], [0], ["weighted-ridge"], folds=5, repeats=repeats), []
    for _ in range(200):
        own = rng.permutation(len(labels))[:n]
        experiment = Experiment(take_in(table[own], labels[own], covariates=age[own]), plan)
        records = experiment.run([task for task in experiment.tasks() if task.protocol == NESTED])
        found.append(summarise(experiment.describe(), records).measure(ADDED_VALUE))
    return pd.DataFrame(found)


def test_the_added_values_interval_covers_its_true_value():
    """The truth is the mean over studies. Useless features cost a little, so it is then below 0."""
    rows = []
    for design in ADDED_VALUE_DESIGNS.values():
        found = added_values(*design)
        truth = found["score"].mean()
        shares = found["high"] < truth, found["low"] > truth, found["low"] > 0
        rows.append([truth, *map(np.mean, shares)])
    truth, below, above, claimed = np.transpose(rows)
    covered = 1 - below - above
    cells = zip(ADDED_VALUE_DESIGNS, truth, covered, below, above, claimed, strict=True)
    publish(
        "evaluation",
        "added",
        ["Design", "True value", "Covered", "Interval too low", "Too high", "Above 0"],
        [[name, f"{value:.3f}", *(f"{x:.1%}" for x in shares)] for name, value, *shares in cells],
    )
    has_markers = np.array([design[1] > 0 for design in ADDED_VALUE_DESIGNS.values()])
    # 0.92 is two standard errors below 0.95, for 200 studies.
    assert covered.min() >= 0.92
    assert covered[has_markers].mean() <= 0.98
    assert claimed[~has_markers].max() <= 0.025


@pytest.mark.parametrize(
    ("name", "column"), [("t2d-qin2012", "t2d"), ("ravel-bv", "nugent_category")]
)
def test_lefse_agrees_with_the_published_program_on_real_tables(name, column, tmp_path):
    data = load(name)
    labels = data.metadata[column].to_numpy()
    theirs = published_lefse(data.table, labels, tmp_path)
    selector = LefseSelector(depth_correction="none").fit(data.table, labels)
    ours = pd.Series(selector.selected_scores_, selector.selected_)
    gaps = (ours - theirs).dropna()
    print(f"\n{name}: ours {len(ours)}, theirs {len(theirs)}, both {len(gaps)}")
    print(
        f"effect sizes differ by {gaps.abs().median():.3f} (median), {gaps.abs().max():.3f} at most"
    )
    assert len(gaps) >= 0.9 * max(len(ours), len(theirs))
    assert gaps.abs().median() < 0.1

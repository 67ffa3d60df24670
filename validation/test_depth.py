"""Classes of unequal depth, in every form of table: no false signal, and most true markers."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import q2_featsel
from q2_featsel import NPFSSelector, Plan, evaluate, take_in
from q2_featsel.preprocessing import normalisation
from tests.depth_forms import FORMS, sequenced, shares, uneven
from tests.shared_data import load
from validation.implants import (
    PANEL,
    Trial,
    candidates,
    implant,
    real_study,
    replicated,
    rows_of,
    split,
)
from validation.page import publish

NULL_RUNS, AUC_RUNS, POWER_RUNS = 40, 15, 6
PLANS = {
    "15 features": Plan(["jmi"], [15], ["logistic"], folds=5, grid_only=True),
    "train": Plan(["auto"], [0], ["weighted-ridge"], folds=3, grid_only=True),
}
# Real profiles have no reads: the shallower class loses what lies under a higher limit.
METAPHLAN = "MetaPhlAn"


@cache
def source(name):
    return load(name).table.tocsr()


def real_samples(form, rng, size=150):
    table = source("t2d-qin2012" if form == METAPHLAN else "agp-diet")
    return rows_of(table, rng.choice(table.shape[0], size, replace=False))


def written(form, values, shallow, rng):
    if form != METAPHLAN:
        return FORMS[form](sequenced(values, shallow, rng), rng)
    limits = np.where(shallow, 1e-4, 2e-5) * rng.uniform(1, 1.8, len(values))
    return (100 * shares(values * (shares(values) >= limits[:, None]))).round(5)


def null_study(form, seed):
    rng = np.random.default_rng(seed)
    values = real_samples(form, rng)
    labels = rng.permutation(len(values)) % 2
    return written(form, values, labels, rng), labels


def one_in_twenty(alarms, runs):
    return stats.binom.sf(alarms - 1, runs, 0.05) > 0.005


def count_alarms(studies, selector=NPFSSelector):
    return sum(len(selector().fit(*study).selected_) > 0 for study in studies)


@cache
def false_alarms(form):
    return count_alarms(null_study(form, seed) for seed in range(NULL_RUNS))


@cache
def null_auc(form, plan):
    studies = [take_in(*null_study(form, seed)) for seed in range(200, 200 + AUC_RUNS)]
    return np.mean([evaluate(study, PLANS[plan]).grid["auc"].item() for study in studies])


@cache
def implanted_scores(form):
    """Recall and false share at equal depths, the shallower class's; then at unequal ones."""
    scores = np.zeros((2, 2))
    for seed in range(300, 300 + POWER_RUNS):
        rng = np.random.default_rng(seed)
        values = real_samples(form, rng, 200)
        trial = Trial(values, rng.permutation(200) % 2)
        implant(trial, candidates(values, 0.1, rng), 4, 0.3, rng)
        for place, shallow in enumerate([np.ones(200), trial.outcome]):
            table = written(form, trial.table, shallow, np.random.default_rng(seed))
            scores[place] += trial.score(NPFSSelector().fit(table, trial.outcome).selected_)
    return scores / POWER_RUNS


@pytest.mark.parametrize("form", [*FORMS, METAPHLAN])
def test_null_runs_on_real_samples(form):
    assert one_in_twenty(false_alarms(form), NULL_RUNS)
    assert len(NPFSSelector(depth_correction="none").fit(*null_study(form, 0)).selected_) > 5


@pytest.mark.parametrize("form", FORMS)
def test_null_runs_on_simulated_samples(form):
    studies = (uneven(form, seed, ratio=5) for seed in range(NULL_RUNS))
    assert one_in_twenty(count_alarms(studies), NULL_RUNS)


@pytest.mark.parametrize("name", ["Stability", "Lasso", "ISIS"])
def test_null_runs_of_the_other_selectors(name):
    studies = [null_study(form, seed) for seed, form in enumerate([*FORMS, METAPHLAN] * 3, 100)]
    assert one_in_twenty(
        count_alarms(studies, getattr(q2_featsel, f"{name}Selector")), len(studies)
    )


@pytest.mark.parametrize("form", [*FORMS, METAPHLAN])
@pytest.mark.parametrize("plan", PLANS)
def test_nested_auc_is_chance(form, plan):
    assert null_auc(form, plan) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("form", [*FORMS, METAPHLAN])
def test_most_markers_of_equal_depths_are_found(form):
    (equal, false_if_equal), (found, false) = implanted_scores(form)
    assert found >= 0.8 * equal
    assert false <= false_if_equal + 0.05


def replicated_markers(correction):
    selector, found = NPFSSelector(depth_correction=correction), []
    for study in PANEL.values():
        halves = [split(real_study(*study), seed) for seed in range(5)]
        found.append(np.mean([
            replicated(selector.fit(first.table, first.outcome).selected_, first, second)
            for first, second in halves
        ]))  # fmt: skip
    return stats.gmean(np.add(found, 1))


def test_the_price_on_real_studies(monkeypatch):
    """The second step removes markers on purpose, and test_markers bounds what it may cost."""
    uncorrected, both = replicated_markers("none"), replicated_markers("auto")
    monkeypatch.setattr(normalisation, "_match_effective_depth", lambda study, seed: None)
    first = replicated_markers("auto")
    remark = (
        f"On ten real studies, matching sequencing depth keeps {first / uncorrected:.0%} of the "
        f"replicated markers. With effective depth matched too, {both / uncorrected:.0%} are kept."
    )
    publish("depth", "price", [], [], remark)
    assert first / uncorrected >= 0.9


def test_all_forms_together():
    forms = [*FORMS, METAPHLAN]
    rows = [
        [
            form,
            false_alarms(form),
            "/".join(f"{null_auc(form, plan):.2f}" for plan in PLANS),
            f"{implanted_scores(form)[1, 0] / implanted_scores(form)[0, 0]:.0%}",
        ]
        for form in forms
    ]
    publish("depth", "forms", ["Form", f"False alarms in {NULL_RUNS}", "AUC", "Found"], rows)
    assert one_in_twenty(sum(map(false_alarms, forms)), NULL_RUNS * len(forms))


def test_a_failed_soil_sample_is_left_out():
    soils = load("soils88-ph")
    run = NPFSSelector(outcome="number").fit(soils.frame, soils.metadata["ph"]).record_
    assert [soils.frame.loc[ids].sum().sum() for ids in run.samples.left_out.values()] == [1]

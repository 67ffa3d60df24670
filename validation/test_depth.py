"""Classes of unequal depth, in every form of table: no false signal, and most true markers."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import q2_featsel
from q2_featsel import NPFSSelector, Plan, evaluate, take_in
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


def check_one_in_twenty(name, selections):
    hits = sum(len(selected) > 0 for selected in selections)
    print(f"\n{name}: {hits} of {len(selections)} null runs selected something")
    assert stats.binom.sf(hits - 1, len(selections), 0.05) > 0.005


@pytest.mark.parametrize("form", [*FORMS, METAPHLAN])
def test_null_runs_on_real_samples(form):
    fits = [NPFSSelector().fit(*null_study(form, seed)) for seed in range(NULL_RUNS)]
    check_one_in_twenty(form, [fit.selected_ for fit in fits])
    assert len(NPFSSelector(depth_correction="none").fit(*null_study(form, 0)).selected_) > 5


@pytest.mark.parametrize("form", FORMS)
def test_null_runs_on_simulated_samples(form):
    fits = [NPFSSelector().fit(*uneven(form, seed, ratio=5)) for seed in range(NULL_RUNS)]
    check_one_in_twenty(f"{form}, simulated", [fit.selected_ for fit in fits])


@pytest.mark.parametrize("name", ["Stability", "Lasso", "ISIS"])
def test_null_runs_of_the_other_selectors(name):
    selector = getattr(q2_featsel, f"{name}Selector")
    studies = [null_study(form, seed) for seed, form in enumerate([*FORMS, METAPHLAN] * 3, 100)]
    check_one_in_twenty(name, [selector().fit(*study).selected_ for study in studies])


@pytest.mark.parametrize("form", [*FORMS, METAPHLAN])
@pytest.mark.parametrize("plan", PLANS)
def test_nested_auc_is_chance(form, plan):
    studies = [take_in(*null_study(form, seed)) for seed in range(200, 200 + AUC_RUNS)]
    scores = [evaluate(study, PLANS[plan]).grid["auc"].item() for study in studies]
    print(f"\n{form}, {plan}: AUC {np.mean(scores):.3f}, deviation {np.std(scores, ddof=1):.3f}")
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("form", [*FORMS, METAPHLAN])
def test_most_markers_of_equal_depths_are_found(form):
    """Equal depths are those of the shallower class: its reads are all that there is to compare."""
    scores = np.zeros((2, 2))
    for seed in range(300, 300 + POWER_RUNS):
        rng = np.random.default_rng(seed)
        values = real_samples(form, rng, 200)
        trial = Trial(values, rng.permutation(200) % 2)
        implant(trial, candidates(values, 0.1, rng), 4, 0.3, rng)
        for place, shallow in enumerate([np.ones(200), trial.outcome]):
            table = written(form, trial.table, shallow, np.random.default_rng(seed))
            scores[place] += trial.score(NPFSSelector().fit(table, trial.outcome).selected_)
    (equal, false_if_equal), (found, false) = scores / POWER_RUNS
    print(f"\n{form}: {found / equal:.0%} found; false {false:.2f}, against {false_if_equal:.2f}")
    assert found >= 0.8 * equal
    assert false <= false_if_equal + 0.05


def test_the_price_on_real_studies():
    scores = {"auto": [], "none": []}
    for study in PANEL.values():
        halves = [split(real_study(*study), seed) for seed in range(5)]
        for correction, found in scores.items():
            selector = NPFSSelector(depth_correction=correction)
            found.append(np.mean([
                replicated(selector.fit(first.table, first.outcome).selected_, first, second)
                for first, second in halves
            ]))  # fmt: skip
    guarded, unguarded = (stats.gmean(np.add(found, 1)) for found in scores.values())
    print(f"\nReplicated markers: {guarded:.1f}, and {unguarded:.1f} without the correction")
    assert guarded >= 0.9 * unguarded


def test_a_failed_soil_sample_is_left_out():
    soils = load("soils88-ph")
    run = NPFSSelector(outcome="number").fit(soils.frame, soils.metadata["ph"]).record_
    assert [soils.frame.loc[ids].sum().sum() for ids in run.samples.left_out.values()] == [1]

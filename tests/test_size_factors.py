"""Size factors against known scales, and markers where many features move one way."""

import numpy as np
import pandas as pd
import pytest

from q2_featsel import LassoSelector, NPFSSelector, StabilitySelector, take_in
from q2_featsel.study import study as study_module
from tests import designs

N_SHIFTED = 60
DESIGNS = ["two classes", "three classes", "a number", "groups", "pairs", "a confounder"]


def shifted(design, fold, rng, depth=1e6):
    """120 samples, in which the first 60 of 200 features change by `fold`."""
    labels, logs, extra = np.arange(120) % 2, designs.community(120, rng), {}
    if design == "three classes":
        labels = np.arange(120) % 3
    elif design == "a number":
        labels = rng.normal(0, 0.5, 120)
    elif design in ("groups", "pairs"):
        subjects = np.arange(120) // 2
        labels = subjects % 2 if design == "groups" else labels
        logs = designs.community(60, rng, spread=0.7)[subjects] + rng.normal(0, 0.7, logs.shape)
        extra = {"groups": subjects}
    elif design == "a confounder":
        age = labels + rng.normal(size=120)
        logs[:, 40:100] += 0.5 * age[:, None]
        extra = {"covariates": age}
    exposure = labels if design == "a number" else labels == 1
    logs[:, :N_SHIFTED] += np.log(fold) * exposure[:, None]
    return {"X": designs.counts(logs, rng, depth), "y": labels, **extra}


def recall_and_false_share(fits):
    selector = NPFSSelector(n_permutations=199, n_bootstraps=1)
    lists = [selector.fit(**fit).selected_ for fit in fits]
    found = np.mean([np.sum(each < N_SHIFTED) for each in lists]) / N_SHIFTED
    return found, np.mean([np.mean(each >= N_SHIFTED) for each in lists])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("change", ["a bloom", "a third rise", "a third fall"])
def test_the_factors_are_the_true_scales(seed, change):
    rng, cases = np.random.default_rng(seed), np.arange(80) < 40
    values = np.exp(designs.community(80, rng, 90, 0.5)) * (rng.random((80, 90)) < 0.7)
    if change == "a bloom":
        values[cases, 0] += 3 * values[cases].sum(axis=1)
    else:
        values[cases, :30] *= 4 if change == "a third rise" else 0.25
    scales = rng.lognormal(0, 1, 80)
    errors = np.log(take_in(values * scales[:, None], cases).size_factors.values / scales)
    assert abs(errors[cases].mean() - errors[~cases].mean()) < 0.07
    assert errors.std() < 0.15


def test_the_total_stands_in_where_few_features_are_common():
    values = np.exp(designs.community(40, np.random.default_rng(1), 9))
    factors = take_in(values, np.arange(40) % 2).size_factors
    assert not len(factors.columns)
    assert factors.values == pytest.approx(values.sum(axis=1))


def test_the_shift_does_not_break_ties_by_the_outcome():
    """Most counts are 1, and all samples have the same total."""
    shares, alarms = np.full(200, 1 / 200), 0
    for seed in range(20):
        table = np.random.default_rng(seed).multinomial(100, shares, 100)
        selector = NPFSSelector(n_permutations=199, n_bootstraps=1)
        alarms += len(selector.fit(table, np.arange(100) % 2).selected_) > 0
    assert alarms <= 3


@pytest.mark.parametrize("fold", [4, 0.2])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_false_share_holds_when_many_features_move_one_way(design, fold):
    fits = [shifted(design, fold, np.random.default_rng(seed)) for seed in range(8)]
    recall, false_share = recall_and_false_share(fits)
    assert recall >= 0.9
    assert false_share <= 0.15


@pytest.mark.parametrize("selector", [NPFSSelector("mim"), StabilitySelector(picks=60)], ids=str)
def test_so_it_does_for_every_selector_that_holds_a_rate(selector):
    fits = [shifted("two classes", 4, np.random.default_rng(seed), 3000) for seed in range(3)]
    selected = np.concatenate([selector.fit(**fit).selected_ for fit in fits])
    assert len(selected) >= 30
    assert np.mean(selected >= N_SHIFTED) <= 0.15


@pytest.mark.parametrize("as_shares", [False, True])
def test_features_that_are_crowded_out_of_a_shallow_table_are_no_markers(as_shares):
    fits = [shifted("two classes", 8, np.random.default_rng(seed), 1000) for seed in range(8)]
    for fit in fits if as_shares else ():
        fit["X"] /= fit["X"].sum(axis=1, keepdims=True)
    recall, false_share = recall_and_false_share(fits)
    assert recall >= 0.7
    assert false_share <= 0.15

    run = NPFSSelector().fit(**fits[0]).get_details().run
    assert 0.5 < run.normalisation.reads_kept < 0.8
    assert run.normalisation.notice() in run.notices()
    unguarded = NPFSSelector(depth_correction="none").fit(**fits[0])
    assert np.mean(unguarded.selected_ >= N_SHIFTED) > 0.3


def test_nor_are_those_that_fall_under_a_detection_limit():
    fits = [shifted("two classes", 8, np.random.default_rng(seed), 1e9) for seed in range(8)]
    for seed, fit in enumerate(fits):
        shares = fit["X"] / fit["X"].sum(axis=1, keepdims=True)
        fit["X"] = shares * (shares > np.random.default_rng(seed).uniform(3e-4, 1e-3, (120, 1)))
    recall, false_share = recall_and_false_share(fits)
    assert recall >= 0.7
    assert false_share <= 0.15


def test_the_false_share_holds_in_many_small_cohorts():
    fits = [shifted("two classes", 4, np.random.default_rng(seed)) for seed in range(4)]
    fits = [fit | {"cohorts": np.arange(120) // 8} for fit in fits]
    assert recall_and_false_share(fits)[1] <= 0.15


@pytest.mark.parametrize("design", DESIGNS)
def test_the_effects_are_relative_to_the_unchanged_features(design):
    fit = shifted(design, 4, np.random.default_rng(0))
    details = NPFSSelector().fit(**fit).details_.rename(index=int).sort_index()
    changes = details.filter(regex=r"^log2_fold_change(:1)?$").iloc[:, 0]
    implanted = 2 * fit["y"].std(ddof=1) if design == "a number" else 2
    assert changes[:N_SHIFTED].mean() == pytest.approx(implanted, abs=0.15)
    assert changes[N_SHIFTED:].mean() == pytest.approx(0, abs=0.07)


def test_a_one_sided_drift_that_the_arms_share_gives_no_markers():
    subjects, after = np.divmod(np.arange(120), 2)
    alarms, selector = 0, NPFSSelector(n_permutations=199, n_bootstraps=1)
    for seed in range(20):
        table = shifted("pairs", 8, np.random.default_rng(seed), 1000)["X"]
        selector.fit(table, after * (subjects < 45), groups=subjects, time=after)
        alarms += len(selector.selected_) > 0
    assert alarms <= 3


def test_each_cohort_has_a_shift_of_its_own():
    rng = np.random.default_rng(0)
    parts = [shifted("two classes", fold, rng) for fold in (8, 4, 1)]
    table, labels = (np.concatenate([part[name] for part in parts]) for name in "Xy")
    selector = NPFSSelector(n_features=200).fit(table, labels, cohorts=np.repeat([*"abc"], 120))
    effects = selector.cohort_details_
    unchanged = effects[pd.to_numeric(effects["id"]) >= N_SHIFTED]
    assert unchanged.groupby("cohort")["log2_fold_change"].mean().abs().max() < 0.07


@pytest.mark.parametrize("selector", [NPFSSelector, LassoSelector])
def test_one_fit_serves_the_test_the_effects_and_the_cohorts(selector, monkeypatch):
    fits, fit_size_factors = [], study_module.fit_size_factors

    def counted(*arguments):
        fits.append(fit_size_factors(*arguments))
        return fits[-1]

    monkeypatch.setattr(study_module, "fit_size_factors", counted)
    fit = shifted("two classes", 4, np.random.default_rng(0))
    fitted = selector(depth_correction="none").fit(**fit, cohorts=np.arange(120) // 40)
    assert len(fitted.cohort_details_)
    assert len(fits) == 1

"""Effect sizes, fold changes and odds ratios, against other implementations and planted effects."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from q2_featsel import NPFSSelector
from q2_featsel.datasets import load_mouse_diet
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effect_size import effect_sizes
from q2_featsel.stats.effects import Abundances, estimate_effects
from q2_featsel.study.intake import take_in
from q2_featsel.study.outcomes.numbers import Number
from q2_featsel.study.scale import AsGiven
from q2_featsel.study.tables import as_columns
from tests.implanted_effects import (
    LAYOUTS,
    Layout,
    classes,
    coverage,
    feature_summary,
    implant,
    layout,
)
from tests.shared_data import load


def independent(outcome, covariates=None):
    n = len(outcome.values)
    return Layout(outcome, np.arange(n), np.empty((n, 0)) if covariates is None else covariates)


def full_design(study):
    return np.c_[np.ones(len(study.units)), study.covariates, study.outcome.effect_terms()]


def firth_by_search(terms, present):
    def loss(coefficients):
        logits = terms @ coefficients
        weights = special.expit(logits) * special.expit(-logits)
        penalty = np.linalg.slogdet(terms.T @ (terms * weights[:, None]))[1] / 2
        return np.logaddexp(0, logits).sum() - present @ logits - penalty

    return optimize.minimize(loss, np.zeros(terms.shape[1]), jac="3-point", tol=1e-9).x


@pytest.mark.parametrize("name", ["two classes", "three classes", "number", "covariates"])
def test_estimates_are_least_squares_and_firths(name):
    rng = np.random.default_rng(1)
    study = layout(name, rng)
    values, terms = implant(study, rng, 5)[0], full_design(study)
    values[:, 0] = (terms[:, -1] > 0) * rng.random(len(terms))  # separation
    values[:, 1] *= rng.random(len(terms)) < 0.2
    fold_change, odds_ratio = study.estimate(values)
    k = odds_ratio.estimate.shape[1]
    for feature, column in enumerate(values.T):
        expected = firth_by_search(terms, column > 0)[-k:]
        if feature < 2:  # With three classes, the first two hardly have these features.
            expected[:-1] = np.nan
        if feature == 0 and name == "number":  # A perfect threshold fits a slope of any size.
            expected[:] = np.nan
        assert odds_ratio.estimate[feature] == pytest.approx(expected, abs=5e-3, nan_ok=True)
        if feature > 1:
            slopes = np.linalg.lstsq(terms[column > 0], np.log2(column[column > 0]), rcond=None)[0]
            assert fold_change.estimate[feature] == pytest.approx(slopes[-k:])


def test_two_classes_give_the_textbook_intervals():
    rng = np.random.default_rng(2)
    codes = np.arange(50) >= 20
    logs = rng.normal(size=50) * np.where(codes, 3, 1)
    present = np.isin(np.arange(50), [*range(12), *range(20, 32)])
    fold_change, odds_ratio = independent(classes(codes)).estimate((present * 2**logs)[:, None])

    difference = stats.ttest_ind(logs[present & codes], logs[present & ~codes])
    low, high = difference.confidence_interval()
    assert fold_change.estimate[0, 0] == pytest.approx((low + high) / 2)
    assert fold_change.margin[0, 0] == pytest.approx((high - low) / 2, rel=1e-4)
    cells = np.array([12, 18, 12, 8]) + 0.5
    assert odds_ratio.estimate[0, 0] == pytest.approx(np.log(cells) @ [1, -1, -1, 1])
    assert odds_ratio.margin[0, 0] == pytest.approx(1.959964 * np.sqrt((1 / cells).sum()))


def test_pairs_give_the_paired_t_interval_of_those_present_twice():
    rng = np.random.default_rng(3)
    logs = rng.normal(0, 5, (20, 1)) + rng.normal(size=(20, 2))
    values = 2**logs
    values[:3, 0] = values[3:5, 1] = 0
    study = Layout(classes(np.arange(40) % 2), np.arange(40) // 2, np.empty((40, 0)))
    fold_change = study.estimate(values.reshape(-1, 1))[0]
    low, high = stats.ttest_rel(logs[5:, 1], logs[5:, 0]).confidence_interval()
    assert fold_change.estimate[0, 0] == pytest.approx((low + high) / 2)
    assert fold_change.margin[0, 0] == pytest.approx((high - low) / 2, rel=1e-4)


def test_a_subject_counts_once_however_often_it_was_sampled():
    rng = np.random.default_rng(4)
    units = np.repeat(np.arange(16), rng.integers(1, 9, 16))
    logs = rng.normal(size=16)[units] + rng.normal(size=len(units))
    study = Layout(classes(units % 2), units, np.empty((len(units), 0)))
    fold_change = study.estimate(2 ** logs[:, None])[0]
    means = np.bincount(units, logs) / np.bincount(units)
    low, high = stats.ttest_ind(means[1::2], means[::2]).confidence_interval()
    assert fold_change.estimate[0, 0] == pytest.approx((low + high) / 2)
    assert fold_change.margin[0, 0] == pytest.approx((high - low) / 2, rel=1e-4)


def test_adjusted_intervals_are_those_of_r():
    """From logistf(pl = FALSE), and estimatr's lm_robust, whose freedom is not approximated."""
    rng = np.random.default_rng(1)
    study = layout("covariates", rng)
    fold_change, odds_ratio = study.estimate(implant(study, rng, 4)[0][:, :3])
    assert fold_change.estimate.ravel() == pytest.approx([1.3872, -0.824, 0.3287], abs=1e-4)
    assert fold_change.margin.ravel() == pytest.approx([1.2038, 0.842, 1.4184], rel=0.01)
    assert odds_ratio.estimate.ravel() == pytest.approx([1.515, 0.6184, -1.4885], abs=2e-4)
    assert odds_ratio.margin.ravel() == pytest.approx([0.7738, 0.8374, 0.9273], abs=2e-4)


@pytest.mark.parametrize("name", LAYOUTS)
def test_intervals_cover_implanted_effects(name):
    rng = np.random.default_rng(5)
    study = layout(name, rng)
    values, *truths = implant(study, rng, 2000)
    if name == "few subjects":  # With four to a class, many features are too rare to have effects.
        common = np.array([len(set(study.units[column > 0])) >= 6 for column in values.T])
        values, truths = values[:, common], [truth[common] for truth in truths]
    for interval, truth in zip(study.estimate(values), truths, strict=True):
        assert 0.92 <= coverage(interval, truth) <= 0.98


def test_what_cannot_be_estimated_is_blank():
    codes = np.arange(30) % 3
    values = np.random.default_rng(6).random((30, 5)) + 1
    values[codes == 0, 1] = values[codes == 1, 2] = values[:, 3] = 0
    values[np.flatnonzero(codes == 2)[1:], 4] = 0
    fold_change, odds_ratio = independent(classes(codes)).estimate(values)
    assert np.isnan(fold_change.estimate).tolist() == [[0, 0], [1, 1], [1, 0], [1, 1], [0, 1]]
    assert np.isnan(odds_ratio.estimate).tolist() == [[1, 1], [0, 0], [0, 1], [1, 1], [1, 0]]


@pytest.mark.parametrize("visits", [1, 5])
@pytest.mark.parametrize("numeric", [False, True])
def test_a_part_needs_three_subjects_on_each_side(numeric, visits):
    subjects = np.repeat(np.arange(20), visits)
    outcome = Number((subjects >= 10) + subjects % 2 / 2) if numeric else classes(subjects >= 10)
    # The features' first subjects, and then those that only a few subjects have.
    present = np.c_[subjects[:, None] >= [8, 7, 2, 3], subjects[:, None] >= [18, 17]]
    values = present * (1 + np.random.default_rng(0).random(present.shape))
    parts = Layout(outcome, subjects, np.empty((len(subjects), 0))).estimate(values)
    assert np.isfinite(parts[0].estimate[:, 0]).tolist() == [0, 1, 1, 1, 0, 0]
    assert np.isfinite(parts[1].estimate[:, 0]).tolist() == [1, 1, 0, 1, 0, 1]


def test_a_class_of_two_has_an_effect_size_and_no_parts():
    values = np.r_[5, 6, np.arange(18) % 2 * np.arange(18) / 9][:, None]
    study = independent(classes(np.arange(20) < 2))
    assert np.isnan([part.estimate for part in study.estimate(values)]).all()
    assert study.estimate(values, effect_sizes).estimate > 0


def test_subjects_that_never_change_class_give_a_direction_and_no_wild_odds():
    """As in the example data: of twelve mice, six change their diet after two or three visits."""
    mice, visit = np.divmod(np.arange(144), 12)
    switched = (mice < 6) & (visit >= np.where(mice < 2, 2, 3))
    only_in_others = (mice >= 6) & (visit == 5)
    after = switched & (visit >= np.array([12, 10, 10, 5, 6, 6] + [12] * 6)[mice])
    after[-1] = True
    study, values = (
        Layout(classes(switched), mice, np.empty((144, 0))),
        np.c_[only_in_others, after],
    )
    assert np.sign(study.estimate(values, effect_sizes).estimate[:, 0]).tolist() == [-1, 1]
    unsupported, log_odds_ratio = study.estimate(values)[1].estimate[:, 0]
    assert np.isnan(unsupported)
    # The switching mice have it in 23 of 56 samples after, and in none of 16 before.
    assert log_odds_ratio == pytest.approx(np.log(23.5 / 33.5 * 16.5 / 0.5), abs=0.7)


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_effect_size_is_spearmans_partial_correlation(name):
    rng = np.random.default_rng(7)
    study = layout(name, rng)
    values = implant(study, rng, 6)[0].round(1)
    values[:, 0] *= rng.choice([-1, 1], len(values))
    found, terms = study.estimate(values, effect_sizes), full_design(study)
    if name == "number":
        terms[:, -1] = stats.rankdata(terms[:, -1])
    same = study.units[:, None] == study.units
    visits = same.sum(axis=1)
    root = np.diag(visits**-0.5)
    if name in ("pairs", "changing"):
        root = np.eye(len(same)) - same * (1 - visits**-0.5) / visits
    terms, ranks = root @ terms, root @ stats.rankdata(values, axis=0)
    for k in range(-found.estimate.shape[1], 0):
        both, others = np.c_[terms[:, k], ranks], np.delete(terms, k, axis=1)
        left = both - others @ np.linalg.lstsq(others, both, rcond=None)[0]
        left /= np.linalg.norm(left, axis=0)
        assert found.estimate[:, k] == pytest.approx(left[:, 0] @ left[:, 1:], abs=1e-7)


def test_two_equal_classes_give_spearmans_correlation_and_fishers_interval():
    rng = np.random.default_rng(8)
    case = np.arange(200) % 2
    values = rng.poisson(1 + case)
    found = independent(classes(case)).estimate(values[:, None], effect_sizes)
    assert found.estimate[0, 0] == pytest.approx(stats.spearmanr(case, values).statistic)
    expected = stats.pearsonr(case, stats.rankdata(values)).confidence_interval()
    assert (found.low[0, 0], found.high[0, 0]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_effect_sizes_interval_covers_its_mean_over_many_studies(name):
    rng = np.random.default_rng(9)
    study = layout(name, rng)
    shape = len(study.units), 2000
    noise = rng.normal(size=shape)[study.units] + rng.normal(size=shape)
    for shift in (0, 1):
        logs = noise + shift * study.outcome.effect_terms()[:, :1]
        found = study.estimate(np.exp(logs) * (logs > 0), effect_sizes)
        truth = found.estimate.mean(axis=0)
        assert 0.92 <= np.mean((found.low <= truth) & (truth <= found.high)) <= 0.98


@pytest.mark.filterwarnings("error")
def test_a_constant_feature_has_no_direction_and_a_perfect_one_no_interval():
    case = np.arange(20) % 2
    values = np.c_[np.ones(20), np.zeros(20), np.arange(20) // 2, case]
    study = independent(classes(case))
    found = study.estimate(values, effect_sizes).columns(study.hypothesis())
    assert found["effect_size"].tolist() == [0, 0, 0, 1]
    assert found["direction"].tolist() == ["none", "none", "none", "positive"]
    assert np.isnan(found["effect_size_low"]).tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("seed", range(8))
def test_odds_ratios_are_finite_in_awkward_designs(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(12, 80))
    batches = np.eye(n // 4)[rng.integers(n // 4, size=n)]
    covariates = np.c_[batches, rng.standard_cauchy(n), rng.normal(size=n)]
    values = rng.random((n, 300)) < rng.random(300) ** 3
    values[:, 0], values[:, 1] = np.arange(n) % 2, covariates[:, -2] > 0
    values = values[:, values.any(axis=0) & ~values.all(axis=0)]
    odds_ratio = independent(classes(np.arange(n) % 2), covariates).estimate(values)[1]
    supported = np.minimum(values.sum(axis=0), (~values).sum(axis=0)) >= 3
    assert np.isfinite(odds_ratio.margin[supported]).all()
    assert odds_ratio.estimate[0, 0] > 0


def test_separation_between_subjects_leaves_a_wide_interval():
    units = np.arange(60) // 3
    study = Layout(classes(units % 2), units, np.empty((60, 0)))
    odds_ratio = study.estimate((units % 2)[:, None])[1]
    assert 3 < odds_ratio.margin[0, 0] < odds_ratio.estimate[0, 0]


def counts(rng, n):
    return rng.poisson(60 * np.exp(rng.normal(0, 1, (n, 80)))).astype(float)


def test_no_single_sample_decides_a_direction():
    rng = np.random.default_rng(0)
    case, table = np.arange(60) % 2, counts(rng, 60)
    table[:, 0] = case * rng.poisson(25, 60)
    table[:, 1] = rng.poisson(np.where(case, 200, 50))
    table[0, :2] = 3000, 1e7
    summary = feature_summary(take_in(table, np.where(case, "case", "control")))
    assert np.isnan(summary.loc[0, "log2_fold_change"])
    assert summary.loc[0, ["prevalence:control", "prevalence:case"]].tolist() == [1 / 30, 1]
    assert summary.loc[:1, ["direction", "higher_in"]].values.tolist() == [["positive", "case"]] * 2


def test_no_single_value_of_a_number_decides_a_direction():
    rng = np.random.default_rng(0)
    number, table = np.linspace(4, 9, 60), counts(rng, 60)
    table[:, 0] = rng.poisson(2**number)
    number[-1] = -40
    assert (
        feature_summary(take_in(table, number, outcome="number")).loc[0, "direction"] == "positive"
    )


def test_taxa_of_acid_soils_fall_with_ph():
    data = load("soils88-ph")
    ph, sites = data.metadata["ph"], data.metadata["site"]
    study = take_in(data.table, ph, groups=sites, feature_ids=data.feature_ids)
    found = feature_summary(study).loc[["150982", "255794", "348570"]]
    assert found["direction"].tolist() == ["negative", "negative", "positive"]
    assert found["log2_fold_change"].isna().all()


def test_the_example_datas_markers_have_directions_and_no_wild_odds():
    data = load_mouse_diet()
    design = {"groups": data.metadata["mouse"], "time": data.metadata["day"]}
    details = NPFSSelector().fit(data.table, data.metadata["diet"], **design).details_
    markers = details[details["selected"] == "yes"]
    assert (
        markers["direction"] == np.where(markers["effect_size"] > 0, "positive", "negative")
    ).all()
    # Presence in all 54 samples of one diet and none of the other's 85 would give 9.8.
    assert markers["log_odds_ratio"].abs().max() < np.log(54.5 / 0.5 * 85.5 / 0.5)


def test_with_several_classes_the_strongest_comparison_gives_the_direction():
    rng = np.random.default_rng(0)
    codes, table = np.arange(90) % 3, counts(rng, 90)
    table[:, 0] = rng.poisson(np.array([100, 0, 120])[codes])
    row = feature_summary(take_in(table, np.array(list("abc"))[codes])).loc[0]
    assert row["effect_size"] == row["effect_size:b"] < 0 < row["effect_size:c"]
    assert row["effect_size_low"] == row["effect_size_low:b"]
    assert row[["direction", "higher_in"]].tolist() == ["negative", "c"]


def test_the_highest_class_needs_no_presence_in_the_reference():
    rng = np.random.default_rng(0)
    codes, table = np.arange(60) % 3, counts(rng, 60)
    table[:, :2] = rng.poisson(np.array([[0, 0], [900, 30], [30, 900]])[codes])
    summary = feature_summary(take_in(table, np.array(list("abc"))[codes]))
    assert summary["higher_in"][:2].tolist() == ["b", "c"]


def test_a_bloom_leaves_the_other_fold_changes_alone():
    rng = np.random.default_rng(0)
    case, table = np.arange(200) % 2, counts(rng, 200)
    table[:, 0] += case * 3 * table.sum(axis=1)
    assert abs(feature_summary(take_in(table, case))["log2_fold_change"][1:].mean()) < 0.1


def test_transformed_values_have_a_direction_but_no_ratios():
    rng = np.random.default_rng(0)
    case = np.arange(40) % 2
    table = rng.normal(size=(40, 2)) + np.outer(case, [3, -3]) - 5
    table[::5] = 0
    summary = feature_summary(take_in(table, case, real_valued=True, keep_empty=True), "raw")
    assert summary["direction"].tolist() == ["positive", "negative"]
    assert summary.filter(like="log").isna().all(axis=None)


@pytest.mark.parametrize("outcome", ["t2d", "fasting_glucose"])
def test_directions_agree_with_a_clear_rank_test(outcome):
    data = load("t2d-qin2012")
    study = take_in(data.table, data.metadata[outcome], feature_ids=data.feature_ids)
    shares = study.table.toarray()
    shares = stats.rankdata(shares / shares.sum(axis=1, keepdims=True), axis=0)
    varied = shares.std(axis=0) > 0
    z = stats.zscore(stats.rankdata(study.outcome.values)) @ stats.zscore(shares[:, varied])
    z /= np.sqrt(len(shares))
    directions = feature_summary(study)["direction"][varied][np.abs(z) > 2.6]
    assert len(directions) > 10
    assert (directions == np.where(z > 0, "positive", "negative")[np.abs(z) > 2.6]).all()


def test_the_effects_are_of_the_terms_that_the_hypothesis_holds():
    rng = np.random.default_rng(0)
    treated, later = np.arange(80) % 2, np.arange(80) // 40
    values = rng.lognormal(2.0 * treated * later + later, size=(3, 80)).T
    hypothesis = independent(classes(treated)).hypothesis()
    hypothesis.adjusted_terms = np.c_[treated, later].astype(float)
    hypothesis.effect_terms = (treated * later)[:, None].astype(float)

    abundances = Abundances(as_columns(values), AsGiven(), np.ones(80), np.arange(3))
    fold_change, _ = estimate_effects(abundances, EffectDesign.build(hypothesis))
    cells = np.log2(values).reshape(2, 20, 2, 3).mean(axis=1)
    interaction = (cells[1, 1] - cells[1, 0]) - (cells[0, 1] - cells[0, 0])
    assert fold_change.estimate[:, 0] == pytest.approx(interaction)

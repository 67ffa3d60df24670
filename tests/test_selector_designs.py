"""Power in ordinary designs, for the information criteria and the linear models."""

import numpy as np
import pytest
from scipy import stats

from q2_featsel import (
    ISISSelector,
    LassoSelector,
    MutualInfoSelector,
    NPFSSelector,
    StabilitySelector,
    take_in,
)
from q2_featsel.datasets import simulate

MIM, STABILITY = NPFSSelector("mim", n_bootstraps=40), StabilitySelector(n_bootstraps=30)


def counts(rng, logs, depth=10_000):
    shares = np.exp(logs)
    return rng.poisson(depth * shares / shares.sum(axis=1, keepdims=True))


def n_strata(labels, **design):
    return take_in(np.ones((len(labels), 2)), labels, **design).design.strata.max() + 1


@pytest.mark.parametrize("selector", [MIM, MutualInfoSelector()], ids=str)
def test_irrelevant_covariates_leave_the_markers(selector):
    data, rng = simulate(200, 300, n_markers=15, effect=0.25), np.random.default_rng(0)
    alone = selector.fit(data.table, data.labels).selected_
    idle = {name: rng.choice(["a", "b"], 200) for name in "xyz"} | {"age": rng.normal(size=200)}
    adjusted = selector.fit(data.table, data.labels, covariates=idle).selected_
    assert len(alone) >= 8
    assert np.isin(alone, adjusted).mean() >= 0.8


@pytest.mark.parametrize("shape", ["site", "trend", "bowl"])
def test_a_confounder_among_idle_covariates_is_still_adjusted_for(shape):
    rng = np.random.default_rng(0)
    given = rng.integers(3, size=400) if shape == "site" else rng.normal(size=400)
    effect = stats.zscore(abs(given) if shape == "bowl" else given).clip(-1.5, 1.5)
    y = rng.random(400) < 0.5 + 0.3 * effect
    table = rng.lognormal(0, 1, (400, 30))
    table[:, 0] *= np.exp(3 * effect)
    table[:, 1] *= np.exp(0.6 * y)
    covariates = {"cause": given} | {name: rng.choice(["a", "b"], 400) for name in "xyz"}
    selector = MutualInfoSelector("mim", 1, abundance="raw")
    assert selector.fit(table, y).selected_.tolist() == [0]
    assert selector.fit(table, y, covariates=covariates).selected_.tolist() == [1]


def test_strata_come_from_cohorts_and_confounders_alone():
    y, site = np.arange(120) % 2, np.arange(120) // 40
    assert n_strata(y, covariates=site) == 1
    assert n_strata(y, cohorts=site) == 3
    # Seven of twelve subjects agree, which is chance however often they are sampled.
    subject = np.arange(600) // 50
    sex = np.isin(subject, [0, 1, 2, 3, 6, 7, 8])
    assert n_strata(subject < 6, covariates=sex) == 2
    assert n_strata(subject < 6, covariates=sex, groups=subject) == 1


@pytest.mark.parametrize("selector", [MIM, STABILITY, LassoSelector(), ISISSelector()], ids=str)
def test_more_visits_of_the_patients_lose_no_markers(selector):
    subject, found = np.repeat(np.arange(40), [10] * 20 + [1] * 20), np.zeros(2)
    y, first = subject < 20, np.unique(subject, return_index=True)[1]
    for seed in range(3):
        rng = np.random.default_rng(seed)
        logs = rng.normal(0, 1, (40, 100))[subject] + rng.normal(0, 0.5, (220, 100))
        logs[:, :5] += 2 * y[:, None]
        table = counts(rng, logs)
        found[0] += (selector.fit(table[first], y[first]).selected_ < 5).sum()
        found[1] += (selector.fit(table, y, groups=subject).selected_ < 5).sum()
    assert found[1] >= max(found[0] - 1, 6)


@pytest.mark.parametrize("selector", [STABILITY, LassoSelector(), ISISSelector()], ids=str)
def test_pairs_are_compared_with_themselves(selector):
    rng, (subject, visit) = np.random.default_rng(0), np.divmod(np.arange(60), 2)
    table = rng.normal(0, 0.3, (60, 100))
    table[:, 0] += 0.6 * visit + rng.normal(0, 5, 30)[subject]
    table[:, 1] = rng.normal(size=30)[subject]
    selector = type(selector)(abundance="raw", n_features=1)
    assert selector.fit(table, visit, groups=subject, time=visit).selected_.tolist() == [0]
    assert selector.fit(table, visit).selected_.tolist() != [0]


def test_unequal_groups_are_weighted_as_repeated_samples_would_be():
    """One visit is worth twice each of three, so doubling the single visits is the same."""
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(40), [3, 1] * 20)
    table, y = rng.normal(size=(80, 20)), rng.normal(size=40)[subject]
    rows = np.repeat(np.arange(80), np.where(subject % 2, 2, 1))
    weighted, repeated = (LassoSelector(strength=0.05, abundance="raw") for _ in range(2))
    weighted.fit(table, y, groups=subject)
    # Exact copies would be refused.
    repeated.fit(table[rows] + rng.normal(0, 1e-5, (len(rows), 20)), y[rows])
    assert weighted.coef_.any()
    assert weighted.coef_ == pytest.approx(repeated.coef_, abs=1e-4)
    assert weighted.intercept_ == pytest.approx(repeated.intercept_, abs=1e-4)


@pytest.mark.parametrize(
    ("selector", "least"), [(NPFSSelector("mim"), 6), (StabilitySelector(), 9)], ids=str
)
def test_markers_of_one_small_class_are_found(selector, least):
    rng, codes, found = np.random.default_rng(0), np.arange(72) % 6, 0
    for _ in range(3):
        logs = rng.normal(0, 1, (72, 80)) + rng.normal(0, 1, 80)
        logs[codes == 0, :4] += np.log(8)
        found += (selector.fit(counts(rng, logs, 5000), codes).selected_ < 4).sum()
    assert found >= least


@pytest.mark.parametrize("selector", [NPFSSelector("mim"), StabilitySelector()], ids=str)
@pytest.mark.parametrize("fdr", [0.05, 0.01])
def test_one_perfect_marker_reaches_a_low_fdr(selector, fdr):
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    table = rng.poisson(60 * rng.lognormal(0, 1, (100, 80)))
    table[:, 0] = y * rng.poisson(20, 100)
    assert selector.set_params(fdr=fdr, n_bootstraps=20).fit(table, y).selected_.tolist() == [0]


@pytest.mark.parametrize("selector", [MIM, STABILITY, LassoSelector(), ISISSelector()], ids=str)
def test_the_seed_does_not_decide_the_global_test(selector):
    """At p near 0.02 a test of 19 permutations would fail with one seed in three."""
    data = simulate(100, 200, n_markers=4, effect=0.28, seed=10)
    kind = type(selector)
    tests = [
        kind(**selector.get_params() | {"random_state": seed}).fit(data.table, data.labels)
        for seed in range(4)
    ]
    p_values = [each.record_.curves.global_test.p_value for each in tests]
    assert 0.005 < min(p_values) <= max(p_values) < 0.05


@pytest.mark.parametrize(("effect", "n_drawn"), [(0.6, 99), (0.27, 499)])
def test_the_lasso_draws_all_its_permutations_only_when_in_doubt(effect, n_drawn):
    data = simulate(100, 200, n_markers=4, effect=effect, seed=10)
    run = LassoSelector(n_permutations=499).fit(data.table, data.labels).record_
    assert len(run.curves.global_test.permuted) == n_drawn

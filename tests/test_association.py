"""The two-part test against plain formulas, enumeration, and the tests that it must match."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

from q2_featsel import InputError, NPFSSelector, limits
from q2_featsel.datasets import simulate
from q2_featsel.kernels.association import rank_scores
from q2_featsel.stats import association, permutations
from q2_featsel.stats.association import TwoPartTest
from q2_featsel.study.intake import take_in
from q2_featsel.study.tables import as_columns
from tests import confounding, designs
from tests.designs import N_MARKERS


def two_part(table, labels, **design):
    options = {"real_valued": True, "keep_empty": True, "whole_numbers_are_classes": True}
    study = take_in(table, labels, **options, **design)
    return TwoPartTest(study.table, study.hypothesis)


def sparse_values(n_samples, n_features, rng):
    present = rng.random((n_samples, n_features)) < rng.uniform(0.3, 0.9, n_features)
    return present * rng.integers(1, 30, present.shape).astype(float)


def scores(column):
    present, ranks = column > 0, np.zeros(len(column))
    normal = special.ndtri((stats.rankdata(column[present]) - 0.5) / present.sum())
    ranks[present] = normal - normal.mean()
    return present.astype(float), ranks


def plain_log_bayes_factor(column, labels):
    n, prevalence = len(column), np.mean(column > 0)
    a, b = (np.corrcoef(score, labels)[0, 1] * np.sqrt(n - 1) for score in scores(column))
    logs = []
    for size in (0.06, 0.7):
        for first, second in [(1, 0), (0, 0.15), (1, 0.15)]:
            u = np.sqrt(n * prevalence * (1 - prevalence) * first * size)
            v = np.sqrt(n * prevalence * second * size)
            z, wider = (u * a + v * b) / np.hypot(u, v), np.sqrt(1 + u**2 + v**2)
            logs.append(stats.norm.logpdf(z, scale=wider) - stats.norm.logpdf(z))
    return special.logsumexp(logs) - np.log(6)


def found(selector):
    return int((selector.selected_ < N_MARKERS).sum())


@pytest.mark.parametrize("n_samples", [30, 101 * 2, 1000])
def test_bayes_factors_follow_the_formula(n_samples):
    rng = np.random.default_rng(n_samples)
    labels, table = rng.permutation(n_samples) % 2, sparse_values(n_samples, 20, rng)
    table[:, 0] *= labels
    table[:, 1] *= 1 + 3 * labels
    table[:, 2] = np.arange(n_samples) * (np.arange(n_samples) < 0.07 * n_samples + 1)
    expected = [plain_log_bayes_factor(column, labels) for column in table.T]
    test = two_part(table, labels)
    assert test.log_bayes_factors() == pytest.approx(expected, rel=2e-3, abs=5e-3)
    assert test.permute(19, 0).log_bayes_factors == pytest.approx(expected, rel=2e-3, abs=5e-3)


def test_pairs_give_the_sign_flip_statistic():
    rng = np.random.default_rng(0)
    table, after = sparse_values(80, 10, rng), np.arange(80) % 2
    table[:, 0] *= 1 + after
    z, _ = two_part(table, after, groups=np.arange(80) // 2, time=after).z_statistics()
    changes = np.array([[part[1::2] - part[::2] for part in scores(column)] for column in table.T])
    expected = changes.sum(axis=2) / np.sqrt((changes**2).sum(axis=2))
    assert z[:, 1] == pytest.approx(expected, rel=0.1, abs=0.15)


def test_p_values_are_those_of_all_possible_labels():
    table = sparse_values(10, 6, np.random.default_rng(3))
    table[0] = 0
    halves = [np.isin(np.arange(10), [0, *rest]) for rest in combinations(range(1, 10), 4)]
    logs = np.array([two_part(table, labels).log_bayes_factors() for labels in halves])
    exact = (logs >= logs[7] - 1e-4).mean(axis=0)
    assert two_part(table, halves[7]).permute(9999, 0).p_values == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("outcome", ["a rare class", "four classes", "a skewed number"])
def test_null_p_values_are_uniform_into_the_tail(outcome):
    rng = np.random.default_rng(0)
    table = sparse.random(120, 20_000, 0.15, "csc", random_state=0)
    labels = {
        "a rare class": np.arange(120) < 10,
        "four classes": np.arange(120) % 4,
        "a skewed number": rng.lognormal(0, 2, 120),
    }
    result = two_part(table, labels[outcome]).permute(199, 0)
    assert np.mean(result.p_values <= 0.05) == pytest.approx(0.05, abs=0.01)
    assert np.mean(result.p_values <= 0.001) <= 0.0015
    assert (result.q_values >= result.p_values).all()


def confounded(design, rng):
    if design == "uneven visits":
        return designs.uneven_visits(rng, effect=0, patients=30, controls=10, noise=1.5)
    subjects, day = np.divmod(np.arange(96), 6)
    logs = designs.community(16, rng, 100)[subjects] + rng.normal(0, 0.5, (96, 100))
    table = designs.counts(logs + np.outer(day, rng.normal(0, 0.3, 100)), rng, 500)
    if design == "subjects":
        return confounding.label_per_subject(table, subjects, rng, day)
    if design == "drift":
        return confounding.change_within_subjects(table, subjects, day, rng)
    if design == "batches":
        return confounding.label_from_cohort(table, subjects, rng)
    gradient = rng.normal(size=96)
    logs = designs.community(96, rng, 100) + np.outer(gradient**2 + gradient, rng.normal(0, 1, 100))
    return confounding.label_from_gradient(designs.counts(logs, rng, 500), gradient, rng)


@pytest.mark.parametrize("design", ["subjects", "uneven visits", "drift", "batches", "gradient"])
def test_the_design_alone_gives_no_markers(design):
    fits = [confounded(design, np.random.default_rng(seed)) for seed in range(40)]
    selector = NPFSSelector(n_permutations=199, n_bootstraps=10, depth_correction="none")
    assert sum(len(selector.fit(**fit).selected_) > 0 for fit in fits) <= 5


@pytest.mark.parametrize("design", [{}, {"visits": 3}, {"share": 0.3}])
def test_a_small_class_that_varies_more_gives_no_markers(design):
    fits = [designs.unequal_spread(np.random.default_rng(seed), **design) for seed in range(40)]
    selector = NPFSSelector(n_permutations=199, n_bootstraps=1)
    assert sum(len(selector.fit(**fit).selected_) > 0 for fit in fits) <= 5


@pytest.mark.parametrize("outcome", ["two classes", "a number"])
def test_z_statistics_keep_their_variance_under_unequal_spread(outcome):
    rng = np.random.default_rng(0)
    labels = np.arange(120) < 20 if outcome == "two classes" else rng.normal(size=120)
    spread = 2 ** np.abs(labels / np.abs(labels).max())
    z, _ = two_part(rng.lognormal(0, spread[:, None], (120, 4000)), labels).z_statistics()
    assert 0.85 < z[:, -1, 1].var() < 1.08


@pytest.mark.parametrize("kind", [{}, {"n_classes": 3}, {"numeric": True}])
def test_the_false_share_is_held(kind):
    false, recall = [], []
    for seed in range(10):
        data = simulate(160, 400, 40, seed, **kind)
        selected = NPFSSelector(random_state=seed).fit(data.table, data.labels).selected_
        false.append(1 - np.isin(selected, data.markers).mean())
        recall.append(np.isin(data.markers, selected).mean())
    assert np.mean(false) <= 0.14
    assert np.mean(recall) >= 0.3


def test_a_bloom_does_not_make_markers_of_the_rest():
    rng = np.random.default_rng(0)
    labels, logs = np.arange(100) % 2, designs.community(100, rng, 100, 0.7) / 2
    logs[labels == 1, 0] = 5.5
    table = designs.counts(logs, rng)
    assert len(NPFSSelector(abundance="relative").fit(table, labels).selected_) > 80
    selected = NPFSSelector().fit(table, labels).selected_
    assert selected[0] == 0
    assert len(selected) <= 3


def test_idle_covariates_leave_the_markers():
    data, kept = simulate(300, 400, 60, effect=0.2), []
    batch = np.arange(300) % 3
    alone = NPFSSelector().fit(data.table, data.labels, covariates=batch).selected_
    for seed in range(4):
        rng = np.random.default_rng(seed)
        idle = pd.DataFrame({"batch": batch, "sex": rng.choice(["f", "m"], 300)})
        idle = idle.assign(age=rng.normal(size=300), bmi=rng.normal(size=300))
        adjusted = NPFSSelector().fit(data.table, data.labels, covariates=idle).selected_
        kept.append(np.isin(np.intersect1d(alone, data.markers), adjusted).mean())
    assert len(alone) >= 30
    assert np.mean(kept) >= 0.85


def test_pairs_find_what_the_signed_rank_test_finds():
    ours = theirs = 0
    for seed in range(5):
        fit = designs.pairs(np.random.default_rng(seed), effect=0.45)
        shares = fit["X"] / fit["X"].sum(axis=1, keepdims=True)
        p_values = stats.wilcoxon(shares[::2, :N_MARKERS], shares[1::2, :N_MARKERS]).pvalue
        theirs += (p_values < 0.05 / 200).sum()
        ours += found(NPFSSelector().fit(**fit))
    assert ours >= theirs >= 5


def test_pairs_need_no_order():
    # So many markers set the first principal component, by which unordered samples are sorted.
    fit = designs.pairs(np.random.default_rng(0), effect=0)
    fit["X"][fit["y"] == 1, :60] *= 1.4
    timed, untimed = (NPFSSelector().fit(**fit | {"time": time}) for time in (fit["time"], None))
    assert len(timed.selected_) >= 20
    assert len(untimed.selected_) >= 0.9 * len(timed.selected_)


def test_every_marker_has_evidence_of_its_own():
    data = simulate(400, 200, 170, effect=0.15)
    selector = NPFSSelector(fdr=0.2).fit(data.table, data.labels)
    columns = pd.DataFrame(selector.selection_.columns, selector.eligible_)
    assert (columns["log_bayes_factor"][columns["q_value"] <= 0.2] < 0).any()
    assert (columns["log_bayes_factor"][selector.selected_] >= 0).all()


@pytest.mark.parametrize("settings", [{}, {"picks": 1}, {"n_bootstraps": 1}, {"bias": 0.9}])
def test_the_bootstraps_only_order_the_list(settings):
    data = simulate(160, 300, 30)
    selector = NPFSSelector(**settings).fit(data.table, data.labels)
    details = selector.details_
    passed = (details["q_value"] <= 0.1) & (details["log_bayes_factor"] >= 0)
    assert passed.sum() >= 10
    assert passed.equals(details["selected"] == "yes")
    assert details["frequency"][passed].is_monotonic_decreasing


def test_a_covariate_costs_a_tiny_study_little():
    labels, n_selecting = np.arange(10) % 2, 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        logs = designs.community(10, rng, 100, 0.5)
        logs[:, :20] += np.log(8) * np.outer(labels, rng.choice([-1, 1], 20))
        ages = np.arange(10) // 2 + rng.random(10)
        selector = NPFSSelector().fit(designs.counts(logs, rng, 1e5), labels, covariates=ages)
        n_selecting += len(selector.selected_) > 0
    assert n_selecting >= 8


def test_further_visits_lose_nothing():
    fits = [designs.uneven_visits(np.random.default_rng(seed), effect=1.5) for seed in range(5)]
    first = sum(found(NPFSSelector().fit(**designs.first_visits(fit))) for fit in fits)
    assert sum(found(NPFSSelector().fit(**fit)) for fit in fits) >= first >= 10


@pytest.mark.parametrize("n_classes", [2, 6])
def test_a_small_class_has_the_markers_that_kruskal_wallis_finds(n_classes):
    ours = theirs = 0
    for seed in range(5):
        fit = designs.small_class(np.random.default_rng(seed), n_classes=n_classes)
        p_values = stats.kruskal(*(fit["X"][fit["y"] == c] for c in range(n_classes))).pvalue
        theirs += (stats.false_discovery_control(np.nan_to_num(p_values, nan=1))[:5] < 0.1).sum()
        ours += found(NPFSSelector().fit(**fit))
    assert ours >= theirs >= 10


def test_the_seed_hardly_changes_the_list():
    data = simulate(100, 800, 80, effect=0.28)
    fits = (NPFSSelector(random_state=seed).fit(data.table, data.labels) for seed in range(4))
    lists = [set(fit.selected_) for fit in fits]
    assert min(map(len, lists)) >= 20
    assert np.mean([len(a & b) / len(a | b) for a, b in combinations(lists, 2)]) >= 0.9


@pytest.mark.parametrize(("n_markers", "fdr"), [(1, 0.05), (1, 0.01), (5, 0.01)])
def test_perfect_markers_reach_a_strict_fdr(n_markers, fdr):
    rng = np.random.default_rng(0)
    case, table = np.arange(100) % 2, rng.poisson(60 * np.exp(rng.normal(0, 1, (100, 80))))
    table[:, :n_markers] = case[:, None] * rng.poisson(20, (100, n_markers))
    assert set(NPFSSelector(fdr=fdr).fit(table, case).selected_) == set(range(n_markers))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_names_order_and_threads_change_nothing(n_classes):
    data, rng = simulate(90, 1500, 20, n_classes=n_classes, density=0.3), np.random.default_rng(0)
    frame = pd.DataFrame(data.table.toarray(), data.sample_ids, data.feature_ids)
    labels = pd.Series(data.labels, frame.index)
    covariates = pd.DataFrame({"age": rng.normal(size=90), "plate": np.arange(90) % 2}, frame.index)

    def columns(table, labels, n_jobs):
        selector = NPFSSelector(n_jobs=n_jobs).fit(table, labels, covariates=covariates)
        return pd.DataFrame(selector.selection_.columns, table.columns[selector.eligible_])

    renamed = labels.map(dict(zip(sorted(set(labels)), "zyxw", strict=False)))
    shuffled = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    assert columns(frame, labels, 1).equals(columns(shuffled, renamed, 2))


def test_fdr_1_applies_the_binomial_test_alone():
    data = simulate(60, 300)
    selector = NPFSSelector(fdr=1).fit(data.table, data.labels)
    counts = np.round(selector.selection_.columns["frequency"] * 100)
    assert counts.sum() == pytest.approx(15 * 100, abs=30)
    expected = counts > stats.binom.ppf(0.99, 100, 15 / len(counts))
    assert set(selector.selected_) == set(selector.eligible_[expected]) != set()
    assert "pure noise" in selector.record_.notes[-1]


def test_too_many_permuted_values_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PERMUTED_VALUES", 10_000)
    data = simulate(20, 30)
    with pytest.raises(InputError, match="Lower `n_permutations`"):
        NPFSSelector().fit(data.table, data.labels)


def test_the_reference_permutations_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PERMUTED_VALUES", 10_000)
    with pytest.raises(InputError, match="fewer samples or classes"):
        NPFSSelector(n_permutations=19).fit(**designs.pairs(np.random.default_rng(0)))


@pytest.mark.parametrize("design", ["small_class", "pairs", "uneven_visits"])
def test_the_savings_of_memory_change_no_result(monkeypatch, design):
    fit = getattr(designs, design)(np.random.default_rng(0))
    whole = NPFSSelector(min_prevalence=0.9).fit(**fit)
    monkeypatch.setattr(association, "_MOST_SCORES_KEPT", 0)
    monkeypatch.setattr(permutations, "_INDICES_AT_ONCE", 0)
    in_parts = NPFSSelector(min_prevalence=0.9).fit(**fit)
    assert len(whole.selected_) >= 3
    pd.testing.assert_frame_equal(in_parts.details_, whole.details_)
    assert in_parts.record_.curves == whole.record_.curves


@pytest.mark.parametrize("kind", ["counts", "signed", "an outlier", "constant"])
def test_ranks_are_scipys_however_the_values_are_spread(kind):
    rng = np.random.default_rng(0)
    column = {
        "counts": 1.0 + rng.poisson(2, 300),
        "signed": rng.normal(size=300),
        "an outlier": np.append(1 + 1e-6 * rng.random(299), 1e200),
        "constant": np.full(300, -2.0),
    }[kind]
    table, ones = as_columns(np.column_stack([np.zeros(300), column])), np.ones(300)
    found = rank_scores(table, np.arange(2), ones, ones, np.arange(600.0)).values
    assert found / 2 == pytest.approx(stats.rankdata(column) - 150.5, abs=0.51)

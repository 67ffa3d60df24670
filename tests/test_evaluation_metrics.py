import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics as reference

from q2_featsel.stats import metrics

quick = settings(derandomize=True, deadline=None, max_examples=40)
seeds = st.integers(0, 10_000)


def draw(seed, n_classes=2, n=40):
    """Labels with every class, and predictions with many ties."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.concatenate([range(n_classes), rng.integers(n_classes, size=n)]))
    values = rng.integers(6, size=(len(labels), n_classes)) + (labels[:, None] == range(n_classes))
    return labels, values[:, metrics.scored_classes(n_classes)].astype(float)


@quick
@given(seeds, st.integers(2, 5))
def test_auc_is_scikit_learns(seed, n_classes):
    labels, values = draw(seed, n_classes)
    codes = metrics.scored_classes(n_classes)
    expected = np.mean([reference.roc_auc_score(labels == c, v) for c, v in zip(codes, values.T)])  # noqa: B905
    credit = metrics.auc_contributions(labels, values, n_classes, np.zeros(len(labels), int))
    assert credit.score == pytest.approx(expected)


@quick
@given(seeds)
def test_stratified_auc_and_its_curve_count_only_pairs_within_a_stratum(seed):
    labels, values = draw(seed)
    strata = np.random.default_rng(seed + 1).integers(4, size=len(labels))
    pairs = (labels[:, None] > labels) & (strata[:, None] == strata)
    weights = pairs / np.bincount(strata)[strata]
    expected = np.average((np.sign(values - values.T) + 1) / 2, weights=weights)
    assert metrics.auc_contributions(labels, values, 2, strata).score == pytest.approx(expected)
    curve = metrics.roc_curve(labels == 1, values[:, 0], strata)
    assert reference.auc(*curve.round(9)) == pytest.approx(expected, abs=0.002)


def test_the_mean_curve_of_small_random_folds_is_the_diagonal():
    rows, values = np.arange(3000), np.random.default_rng(0).random(3000)
    false, true = metrics.roc_curve(rows % 2 == 1, values, rows // 6)
    assert true == pytest.approx(false, abs=0.04)


def test_one_class_has_no_auc():
    assert np.isnan(
        metrics.auc_contributions(np.ones(4), np.ones((4, 1)), 2, np.zeros(4, int)).score
    )


def test_r2_is_scikit_learns_when_the_reference_is_the_mean():
    observed, predicted = np.random.default_rng(0).normal(size=(2, 30))
    credit = metrics.r2_contributions(observed, predicted, np.full(30, observed.mean()))
    assert credit.score == pytest.approx(reference.r2_score(observed, predicted))


@quick
@given(seeds, st.integers(2, 12))
def test_nogueira_index_follows_its_formula(seed, n_selections):
    rng = np.random.default_rng(seed)
    chosen = rng.random((n_selections, 50)) < rng.beta(0.5, 1, 50)
    expected = 1 - chosen.var(axis=0, ddof=1).mean() / (chosen.mean() * (1 - chosen.mean()))
    assert metrics.nogueira_index(list(map(np.flatnonzero, chosen)), 50) == pytest.approx(expected)


def test_nogueira_index_at_its_ends():
    assert metrics.nogueira_index([["a", "b"], ["b", "a"]], 10) == 1
    assert np.isnan(metrics.nogueira_index([[], []], 10))
    # For equal sizes it is Kuncheva's index: (overlap - k²/p) / (k - k²/p).
    assert metrics.nogueira_index([[1, 2], [2, 3]], 10) == pytest.approx(0.6 / 1.6)


@pytest.mark.parametrize("copies", [1, 5])
def test_intervals_cover_the_truth_with_repeated_samples_too(copies):
    rng, covered = np.random.default_rng(0), []
    units = np.repeat(np.arange(60), copies)
    labels, one = units % 2, np.zeros(len(units), int)
    for _ in range(300):
        signal, noise = rng.normal(size=(2, 60))[:, units]
        credit = metrics.auc_contributions(labels, (noise + labels)[:, None], 2, one)
        auc = metrics.auc_interval(credit, units, labels, 1)
        r2 = metrics.r2_interval(metrics.r2_contributions(signal + noise, signal, one), units, 1)
        # Two unit normals one apart have an AUC of Phi(1 / sqrt 2).
        covered.append([auc[0] < 0.7602 < auc[1], r2[0] < 0.5 < r2[1]])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_a_perfect_score_on_few_samples_has_a_wide_interval():
    labels = np.arange(8) % 2
    credit = metrics.auc_contributions(labels, labels[:, None], 2, labels * 0)
    low, high = metrics.auc_interval(credit, np.arange(8), labels, 1)
    assert low < 0.7
    assert high == pytest.approx(1)


@quick
@given(seeds, st.integers(2, 4))
def test_the_variance_of_pairs_is_that_of_every_pair_written_out(seed, n_classes):
    labels, first = draw(seed, n_classes)
    second = np.random.default_rng(seed).integers(1 + seed % 5, size=first.shape).astype(float)
    variances = []
    for code, ours, theirs in zip(
        metrics.scored_classes(n_classes), first.T, second.T, strict=True
    ):
        case = labels == code
        gains = (
            np.sign(ours[case, None] - ours[~case]) - np.sign(theirs[case, None] - theirs[~case])
        ) / 2
        variances.append(gains.var() / gains.size)
    expected = sum(variances) / len(variances) ** 2
    assert metrics.pair_variance(labels, first, second, n_classes) == pytest.approx(expected)


def gain_interval(labels, first, second):
    first, second, one = first[:, None], second[:, None], labels * 0
    ours, theirs = (metrics.auc_contributions(labels, each, 2, one) for each in (first, second))
    of_pairs = metrics.pair_variance(labels, first, second, 2)
    return metrics.auc_gain_interval(ours - theirs, np.arange(len(labels)), labels, of_pairs, 1)


@pytest.mark.parametrize("shift", [0, 1])
def test_the_interval_of_a_gain_in_auc_covers_neither_too_seldom_nor_too_often(shift):
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    # The feature adds `shift` to the classes' distance, and doubles the variance.
    truth = special.ndtr((0.5 + shift) / 2) - special.ndtr(0.5 / np.sqrt(2))
    covered = []
    for covariate, feature in rng.normal(size=(500, 2, 300)) + np.outer([0.5, shift], labels):
        low, high = gain_interval(labels, covariate + feature, covariate)
        covered.append(low < truth < high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_models_that_order_few_samples_alike_may_still_differ():
    labels, values = np.arange(20) % 2, np.arange(20.0)
    # Wilson's limit for no success in 20 trials is about t² / 20.
    reach = special.stdtrit(19, 0.975) ** 2 / 20
    assert gain_interval(labels, values, values) == pytest.approx((-reach, reach))

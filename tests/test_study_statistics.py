"""Pooling cohorts, the covariates' ties to the outcome, and the effects that a study can find."""

import numpy as np
import pytest
from scipy import stats

from q2_featsel.stats.covariate_ties import covariate_ties
from q2_featsel.stats.effects import Interval
from q2_featsel.stats.meta_analysis import random_effects
from q2_featsel.stats.metrics import Z_95
from q2_featsel.study.intake import take_in


def pooled(estimates, errors):
    """Arrays of cohorts, or of cohorts by features."""
    pairs = zip(np.array(estimates, float), np.array(errors, float) * Z_95, strict=True)
    return random_effects([Interval(a.reshape(-1, 1), b.reshape(-1, 1)) for a, b in pairs])


# From metafor 4.8's rma(method = "PM"): the mean, the wider margin of test = "z" and "knha", tau2
# and Q's p; and I2 from method = "DL".
@pytest.mark.parametrize(
    ("estimates", "errors", "expected"),
    [
        (
            [1.9, 0.2, 1.1, -0.4, 2.5],
            [0.4, 0.3, 0.6, 0.5, 0.9],
            [0.956563, 1.42973, 1.03213, 0.809812, 0.000312097],
        ),
        ([1, 1.1, 0.9], [0.4, 0.3, 0.5], [1.03329, 0.424069, 0, 0, 0.938269]),
        ([0.3, 2.2], [0.3, 0.4], [1.23158, 12.0686, 1.68, 0.930748, 0.000144696]),
    ],
)
def test_pooling_is_metafors(estimates, errors, expected):
    result = pooled([np.nan, 7, *estimates], [np.nan, np.nan, *errors])
    got = result.pooled.estimate, result.pooled.margin, result.tau2, result.i2
    assert np.ravel([*got, result.heterogeneity_p]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("errors", [[0.5, np.nan], [np.nan, np.nan], [0.5, 0]])
def test_one_cohort_is_not_pooled(errors):
    assert np.isnan(list(pooled([1, 2], errors).columns("effect", [None]).values())).all()


@pytest.mark.parametrize("tau", [0, 0.5, 2])
def test_pooled_intervals_cover_the_mean_effect(tau):
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.3, 0.8, (5, 4000))
    result = pooled(rng.normal(1, np.hypot(errors, tau)), errors).pooled
    assert 0.93 < (np.abs(result.estimate - 1) < result.margin).mean() < 0.985


def ties(outcome, groups=None, **covariates):
    table = np.random.default_rng(0).random((len(outcome), 5))
    study = take_in(table, outcome, groups=groups, covariates=covariates)
    return {tie.name: tie for tie in covariate_ties(study.outcome, study.design)}


def test_ties_are_the_usual_tests():
    rng = np.random.default_rng(1)
    number = rng.normal(size=90)
    age = (number + rng.normal(0, 2, 90)).round(1)
    site, label = (
        np.array(list("abc"))[np.digitize(number + rng.normal(size=90), [-1, 0.5])] for _ in "12"
    )

    of_classes = ties(label, site=site, age=age)
    counts = stats.contingency.crosstab(site, label).count
    assert of_classes["site"].values == counts.tolist()
    assert of_classes["site"].association == pytest.approx(stats.contingency.association(counts))
    assert of_classes["site"].p_value == pytest.approx(stats.chi2_contingency(counts).pvalue)
    ages = [age[label == name] for name in "abc"]
    assert of_classes["age"].p_value == pytest.approx(stats.kruskal(*ages).pvalue)
    assert of_classes["age"].rows[1] == "median"
    assert of_classes["age"].values[1] == pytest.approx([np.median(each) for each in ages])

    of_number = ties(number, site=site, age=age)
    assert of_number["age"].association == pytest.approx(stats.spearmanr(age, number).statistic)
    by_site = [number[site == name] for name in "abc"]
    assert of_number["site"].p_value == pytest.approx(stats.kruskal(*by_site).pvalue)


def test_a_subject_counts_once_in_a_tie():
    subjects = np.arange(120) // 4
    found = ties(subjects % 2, subjects, sex=subjects % 3 == 0, visit=np.arange(120) % 4)
    assert np.sum(found["sex"].values) == 30
    assert (found["sex"].p_value, found["visit"].p_value) == (pytest.approx(1), None)

"""Groups and covariates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import q2_featsel
from q2_featsel import InputError, NPFSSelector
from q2_featsel.datasets import simulate
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.stats.permutations import permuted_outcomes
from q2_featsel.stats.resampling import assign_folds, bootstrap_weights
from q2_featsel.study.intake import take_in
from q2_featsel.study.tables import as_columns
from tests import confounding as make
from tests.implanted_effects import feature_summary

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)


def study_of(labels, **design):
    return take_in(np.ones((len(labels), 2)), labels, **design)


def replicas_of(study, rng):
    return study.outcome.values[permuted_outcomes(study.design, study.outcome, rng)]


@given(seeds)
@seeded
def test_draws_keep_unequal_groups_whole(seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(12), rng.integers(1, 9, 12)))
    study = study_of(groups % 2, groups=groups)
    folds = assign_folds(study.design, study.outcome, 3, rng)
    weights, replicas = bootstrap_weights(study.design, rng), replicas_of(study, rng)
    by_group = pd.DataFrame(np.vstack([folds, weights, replicas]).T).groupby(groups)
    assert (by_group.nunique() == 1).all(axis=None)
    assert by_group.first().sum()[1:].tolist() == [12] + [6] * 19
    assert (pd.crosstab(folds, groups % 2).to_numpy() > 0).sum() == 6


@given(seeds, st.integers(3, 40), st.integers(2, 12))
@seeded
def test_folds_are_stratified_and_shrink_to_fit(seed, n_cases, n_folds):
    study = study_of(np.arange(80) < n_cases)
    folds = assign_folds(study.design, study.outcome, n_folds, np.random.default_rng(seed))
    counts = pd.crosstab(folds, study.outcome.values).to_numpy()
    assert len(counts) == min(n_folds, n_cases)
    assert np.ptp(counts, axis=0).max() <= 1


def test_subjects_trade_whole_sequences_in_time_order():
    rng = np.random.default_rng(0)
    order = rng.permutation(100)
    subject, visit = np.divmod(order, 10)
    labels = (subject % 2 == 0) & (visit > subject / 2 + 2)
    study = study_of(labels, groups=subject, time=[f"T{v + 1}" for v in visit])
    sequences = replicas_of(study, rng)[:, np.argsort(order)].reshape(19, 10, 10)
    assert (np.diff(sequences) >= 0).all()
    assert (sequences.sum(axis=(1, 2)) == labels.sum()).all()


@pytest.mark.parametrize("n_dropouts", [0, 6])
def test_before_and_after_is_permuted_within_subjects(n_dropouts):
    subject, visit = np.divmod(np.arange(60), 2)
    kept = (subject >= n_dropouts) | (visit == 0)
    study = study_of(visit[kept], groups=subject[kept], time=visit[kept])
    replicas = replicas_of(study, np.random.default_rng(0))
    assert all((np.bincount(subject[kept], row)[n_dropouts:] == 1).all() for row in replicas)
    assert (replicas == visit[kept]).mean() < 0.65


def test_replicas_keep_each_cohorts_case_rate():
    rng = np.random.default_rng(0)
    cohorts = np.repeat(list("abc"), 30)
    fit = make.label_from_cohort(None, cohorts, rng)
    replicas = replicas_of(study_of(fit["y"], covariates=fit["covariates"]), rng)
    assert (replicas.reshape(19, 3, 30).sum(axis=2) == fit["y"].reshape(3, 30).sum(axis=1)).all()
    assert (replicas != fit["y"]).any(axis=1).all()


LABELS = np.arange(24) % 2


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"groups": np.arange(24) // 8}, "Too few groups.*has 3.*as a covariate"),
        ({"groups": np.where(LABELS, -1, np.arange(24))}, "class '1' come from one group"),
        ({"time": np.arange(24)}, "no `groups` were given"),
        ({"groups": np.arange(24) // 3, "time": ["01/02/2024"] * 24}, "YYYY-MM-DD"),
        ({"covariates": {"drug": np.where(LABELS, "yes", "no")}}, "determined by.*'drug'"),
        ({"covariates": {"sugar": LABELS * 5 + np.arange(24) / 10}}, "determined by.*'sugar'"),
        ({"covariates": {"id": [f"P{index}" for index in range(24)]}}, "belongs in `groups`"),
        ({"covariates": {"bmi": [f"2{index},5" for index in range(24)]}}, "decimal commas"),
        ({"groups": [1, 2]}, "24 samples, but 'groups' has 2 values"),
    ],
)
def test_unusable_designs(design, message):
    with pytest.raises(InputError, match=message):
        study_of(LABELS, **design)


def test_few_groups_are_noted():
    assert "only 6 groups" in study_of(LABELS, groups=np.arange(24) // 4).notes[0]


def test_redundant_covariates_add_no_terms():
    site = np.arange(24) // 6
    covariates = {"site": site, "country": site // 2, "same": np.ones(24)}
    assert study_of(LABELS, covariates=covariates).design.covariates.shape == (24, 3)


def test_clr_is_the_usual_one():
    counts = simulate(10, 30, density=0.8).table.toarray()
    abundance = Abundance.fit(as_columns(counts), "clr")
    values, offset = abundance.transform(as_columns(counts))
    logs = np.log(counts / counts.sum(axis=1, keepdims=True) + abundance.pseudocount)
    assert values.toarray() - offset[:, None] == pytest.approx(logs - logs.mean(axis=1)[:, None])


def confounded(cause, seed):
    """A study with no signal."""
    rng = np.random.default_rng(seed)
    if cause == "depth":
        counts = rng.poisson(rng.lognormal(0, 0.7, (80, 100)) * np.geomspace(0.3, 100, 100))
        return make.thin_cases(make.random_labels(counts, rng), rng, share=0.1)
    blocks = np.arange(80) % (26 if cause == "groups" else 4)
    table = sparse.csc_array(rng.poisson(rng.lognormal(0, 1.5, (26, 100))[blocks]))
    return (make.label_per_subject if cause == "groups" else make.label_from_cohort)(
        table, blocks, rng
    )


@pytest.mark.parametrize("cause", ["groups", "covariates", "depth"])
@pytest.mark.parametrize("name", ["NPFS", "Stability", "Lasso", "ISIS"])
def test_confounding_gives_no_markers_and_planted_ones_survive(name, cause):
    selector = getattr(q2_featsel, f"{name}Selector")()
    selector.set_params(**{"n_bootstraps": 20} if hasattr(selector, "n_bootstraps") else {})
    studies = [confounded(cause, seed) for seed in range(8)]
    assert sum(len(selector.fit(**fit).selected_) > 0 for fit in studies) <= 2
    if cause != "depth":
        planted = [make.plant(fit, np.random.default_rng(0)) for fit in studies[:4]]
        assert np.mean([(selector.fit(**fit).selected_ < 5).sum() for fit in planted]) >= 1.5

    selector.set_params(depth_correction="none")
    assert sum(len(selector.fit(fit["X"], fit["y"]).selected_) > 0 for fit in studies) >= 5


def test_without_time_samples_are_ordered_by_their_drift():
    rng = np.random.default_rng(0)
    order = rng.permutation(72)
    subject, visit = np.divmod(order, 12)
    table = np.exp(rng.normal(0, 0.2, (6, 12, 200)).cumsum(axis=1)).reshape(72, 200)[order]
    study = take_in(table, visit > subject + 2, groups=subject)
    for rows in (subject == each for each in range(6)):
        assert abs(stats.spearmanr(study.design.time[rows], visit[rows])[0]) > 0.9
    assert "give it as `time`" in study.notes[-1]


def test_an_idle_covariate_does_not_freeze_pairs():
    rng = np.random.default_rng(0)
    subject, visit = np.divmod(np.arange(60), 2)
    study = study_of(visit, groups=subject, time=visit, covariates=rng.choice(list("abcde"), 60))
    assert (replicas_of(study, rng) == visit).mean() < 0.6


def test_replicas_keep_a_u_shaped_link_to_one_of_two_covariates():
    rng = np.random.default_rng(0)
    covariates = rng.normal(size=(300, 2))
    extreme = np.abs(covariates[:, 0]) > 0.7
    labels = rng.random(300) < np.where(extreme, 0.85, 0.15)
    assert (replicas_of(study_of(labels, covariates=covariates), rng) == extreme).mean() > 0.75


def test_a_marker_and_its_direction_survive_a_large_cohort_effect():
    rng = np.random.default_rng(0)
    cohort = np.arange(200) % 2
    labels = rng.random(200) < np.where(cohort, 0.8, 0.2)
    table = rng.lognormal(0, 1, (200, 50))
    table[:, 0] = rng.lognormal(labels - 3.0 * cohort, 0.3)
    assert NPFSSelector().fit(table, labels, covariates=cohort).selected_[0] == 0
    pooled, adjusted = (
        feature_summary(take_in(table, labels, covariates=c)) for c in (None, cohort)
    )
    assert pooled.loc[0, ["direction", "higher_in"]].tolist() == ["negative", "False"]
    assert adjusted.loc[0, ["direction", "higher_in"]].tolist() == ["positive", "True"]

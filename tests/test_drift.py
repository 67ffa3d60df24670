"""Time is adjusted for where it can be told from the outcome."""

from dataclasses import replace

import numpy as np
import pytest

from q2_featsel import InputError, LassoSelector, NPFSSelector, SignatureClassifier, take_in
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effect_size import effect_sizes
from q2_featsel.stats.effects import Abundances
from q2_featsel.stats.permutations import permutation_indices
from tests.designs import N_MARKERS, community, counts

SUBJECT, VISIT = np.divmod(np.arange(120), 2)
ENROLLED = np.random.default_rng(0).integers(300, size=60)[SUBJECT]


def trial(seed, effect=0.0, time=VISIT):
    """45 of 60 are treated after the first visit. Thirty features drift in both arms."""
    rng, treated = np.random.default_rng(seed), (SUBJECT < 45) * VISIT
    logs = community(60, rng)[SUBJECT] + rng.normal(0, 0.7, (120, 200))
    logs[:, -30:] += np.outer(VISIT, rng.choice([-1, 1], 30))
    logs[:, :N_MARKERS] += effect * treated[:, None]
    return {"X": counts(logs, rng), "y": treated, "groups": SUBJECT, "time": time}


@pytest.mark.parametrize("time", [VISIT, ENROLLED + 28 * VISIT], ids=["visits", "dates"])
@pytest.mark.parametrize(
    "selector", [NPFSSelector(), NPFSSelector(criterion="mim"), LassoSelector()], ids=repr
)
def test_a_drift_that_both_arms_share_gives_no_markers(selector, time):
    runs = [len(selector.fit(**trial(seed, time=time)).selected_) for seed in range(8)]
    assert np.count_nonzero(runs) <= 2


def test_a_treatment_is_found_beside_the_drift():
    selector = NPFSSelector().fit(**trial(0, effect=2))
    assert set(range(N_MARKERS)) <= set(selector.selected_)
    assert (selector.selected_ >= 170).sum() <= 1
    adjusted = selector.record_.adjusted
    assert adjusted.time_adjusted
    assert adjusted.covariates == []


def test_a_model_does_not_ask_for_time():
    fit = trial(0, effect=2)
    assert (SignatureClassifier().fit(**fit).predict(fit["X"]) == fit["y"]).mean() > 0.8


MOUSE, DAY = np.divmod(np.arange(120), 12)
EXACT_DAY = DAY + np.random.default_rng(0).random(120)


def permuted(labels, groups, time):
    study = take_in(np.ones((len(labels), 2)), labels, groups=groups, time=time)
    rng = np.random.default_rng(0)
    return study.outcome.values[permutation_indices(study.design, study.outcome, 50, rng)]


def test_a_missed_visit_does_not_shift_the_start_of_a_permuted_treatment():
    kept = (MOUSE % 3 > 0) | (DAY > 2)
    labels = permuted(((DAY > 5) & (MOUSE > 2))[kept], MOUSE[kept], DAY[kept])
    assert not labels[:, DAY[kept] <= 5].any()
    assert (labels.sum(axis=1) == 7 * 6).all()


def test_two_sites_sampled_at_each_visit_are_still_permuted():
    assert (permuted(DAY % 2, MOUSE, DAY // 2) == DAY % 2).mean() < 0.6


@pytest.mark.parametrize(
    ("labels", "groups", "time", "adjusted"),
    [
        (VISIT, SUBJECT, VISIT, False),
        (VISIT, SUBJECT, ENROLLED + 28 * VISIT, False),
        (VISIT[5:], np.r_[SUBJECT[5:-4], 60:64], (ENROLLED + 28 * VISIT)[5:], False),
        (DAY > 5, MOUSE, EXACT_DAY, False),
        ((DAY > 3) & (DAY < 8), MOUSE, EXACT_DAY, False),
        (np.sqrt(DAY), MOUSE, DAY, False),
        ((SUBJECT + VISIT) % 2, SUBJECT, VISIT, True),
        ((DAY > 5) & (MOUSE > 2), MOUSE, EXACT_DAY, True),
        (MOUSE % 2, MOUSE, DAY, True),
    ],
    ids=[
        *("before and after", "on own dates", "with dropouts", "a switch", "and back", "a dose"),
        *("a crossover", "a control arm", "a label for each"),
    ],
)
def test_time_is_adjusted_for_only_where_outcomes_differ_at_one_time(
    labels, groups, time, adjusted
):
    study = take_in(np.ones((len(labels), 2)), labels, groups=groups, time=time)
    assert study.describe().adjusted.time_adjusted == adjusted
    assert bool(study.design.covariates.size) == adjusted


PERSON, WEEK = np.divmod(np.arange(160), 4)
DATE = np.random.default_rng(0).integers(365, size=40)[PERSON] + 7 * WEEK
EVERY, ATTENDED = np.full(160, True), np.random.default_rng(1).random(160) > 0.15
TREATED = (PERSON < 30) & (WEEK > 0)


@pytest.mark.parametrize(
    ("labels", "time", "kept"),
    [
        (WEEK > 0, DATE, (PERSON > 1) | (WEEK > 0)),
        (WEEK > 1, DATE, ATTENDED),
        (np.where(PERSON < 4, WEEK > 2, WEEK > 1), WEEK, EVERY),
        (WEEK > 1, np.random.default_rng(0).integers(1, 30, (40, 4)).cumsum(1).ravel(), EVERY),
        (WEEK + np.random.default_rng(0).random(40)[PERSON], DATE, EVERY),
    ],
    ids=["missed baselines", "missed visits", "late starters", "uneven gaps", "age"],
)
def test_a_few_odd_subjects_do_not_cost_a_before_and_after_study_its_markers(labels, time, kept):
    rng = np.random.default_rng(0)
    logs = community(40, rng)[PERSON] + rng.normal(0, 0.7, (160, 200))
    logs[:, :N_MARKERS] += (labels / labels.std())[:, None]
    table = counts(logs, rng)[kept]
    selector = NPFSSelector().fit(table, labels[kept], groups=PERSON[kept], time=time[kept])
    assert not selector.record_.adjusted.time_adjusted
    assert set(range(N_MARKERS)) <= set(selector.selected_)


@pytest.mark.parametrize(
    ("time", "kept", "n_clocks"),
    [
        (WEEK, ATTENDED, 1),
        (DATE, EVERY, 2),
        (DATE, ATTENDED | (WEEK == 0), 2),
    ],
    ids=["missed visits", "dates", "dates with all baselines"],
)
def test_the_visit_of_a_dated_sample_is_not_guessed(time, kept, n_clocks):
    study = take_in(np.ones((kept.sum(), 2)), TREATED[kept], groups=PERSON[kept], time=time[kept])
    assert len(study.design.drift) == n_clocks
    assert study.describe().adjusted.time_adjusted == bool(n_clocks)


def test_a_trial_whose_dates_hide_the_visits_is_refused():
    table, labels, groups = np.ones((ATTENDED.sum(), 2)), TREATED[ATTENDED], PERSON[ATTENDED]
    with pytest.raises(InputError, match="Give the visit's number"):
        take_in(table, labels, groups=groups, time=DATE[ATTENDED])
    assert take_in(table, labels, groups=groups, time=WEEK[ATTENDED]).design.drift


def test_a_small_control_arm_shows_the_drift():
    selector, n_selecting = NPFSSelector(n_permutations=199, n_bootstraps=1), 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        logs = community(40, rng)[PERSON] + rng.normal(0, 0.7, (160, 200))
        logs[:, :30] += np.outer(WEEK > 0, rng.choice([-1, 1], 30))
        selector.fit(counts(logs, rng), (PERSON >= 4) & (WEEK > 0), groups=PERSON, time=WEEK)
        n_selecting += len(selector.selected_) > 0
    assert n_selecting <= 3


def test_one_untreated_subject_is_no_control_arm():
    rows = (PERSON > 25) & (PERSON <= 30)
    study = take_in(np.ones((20, 2)), TREATED[rows], groups=PERSON[rows], time=WEEK[rows])
    assert not study.design.drift


def three_classes():
    fit = trial(0, effect=2)
    return fit | {"y": np.where(VISIT, np.where(fit["y"], "drug", "placebo"), "baseline")}


def test_time_that_tells_one_class_is_not_adjusted_for():
    selector = NPFSSelector().fit(**three_classes())
    assert not selector.record_.adjusted.time_adjusted
    markers = selector.details_.sort_index().iloc[:N_MARKERS]
    assert (markers["higher_in"] == "drug").all()
    assert markers["log2_fold_change:drug"].mean() == pytest.approx(2 / np.log(2), abs=0.5)
    assert {"positive", "negative"} <= set(selector.details_["direction"])


def test_an_effect_size_that_cannot_be_estimated_is_blank():
    fit = three_classes()
    study = take_in(fit.pop("X"), fit.pop("y"), **fit)
    design = EffectDesign.build(study.hypothesis)
    terms = np.c_[design.terms[:, 0], design.terms[:, -1], design.terms[:, 1:]]
    abundances = Abundances(study.table, study.scale, study.totals, np.arange(N_MARKERS))
    sizes = effect_sizes(abundances, replace(design, terms=terms, n_adjusted=1))
    assert np.isfinite(sizes.estimate[:, 0]).all()
    assert np.isnan([sizes.estimate[:, 1], sizes.low[:, 1], sizes.high[:, 1]]).all()
    columns = sizes.columns(study.hypothesis)
    assert (columns["effect_size"] == sizes.estimate[:, 0]).all()
    assert np.isnan(columns["higher_in"].astype(float)).all()

"""Time is adjusted for where it can be told from the outcome."""

import numpy as np
import pytest

from q2_featsel import LassoSelector, NPFSSelector, SignatureClassifier, take_in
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

"""Repeated measures, confounders and depth: no false markers, and power for real ones."""

import numpy as np
import pytest
from scipy import stats

import q2_featsel
from tests import confounding as make
from tests.shared_data import load
from validation.designs import (
    NULLS,
    cohort_crc,
    depth_mice,
    depth_ravel,
    depth_ravel_proportions,
    mice,
    subjects_mice,
    subjects_soils,
)
from validation.page import publish

RUNS, RUNS_OF_THE_DEFAULT, PLANTED = 40, 200, 5


@pytest.fixture(params=["NPFS", "Stability", "Lasso", "ISIS"])
def selector(request):
    return getattr(q2_featsel, f"{request.param}Selector")


def false_alarms(selector, study, runs=RUNS, without=(), **settings):
    alarms = 0
    for seed in range(runs):
        fit = study(np.random.default_rng(seed)) | dict.fromkeys(without)
        alarms += len(selector(random_state=seed, **settings).fit(**fit).selected_) > 0
    change = ", unguarded" if without or settings else ""
    print(f"\n{selector.__name__}, {study.__name__}{change}: something in {alarms} of {runs}")
    return alarms


def most_by_chance(runs):
    """A rate of 5% exceeds this once in 500 times, which allows for the number of designs."""
    return stats.binom.isf(0.002, runs, 0.05)


def test_the_default_selects_from_noise_one_time_in_twenty():
    runs = RUNS_OF_THE_DEFAULT
    alarms = {
        kind: np.array([false_alarms(q2_featsel.NPFSSelector, each, runs) for each in studies])
        for kind, studies in NULLS.items()
    }
    rows = [
        [kind, len(each), f"{each.mean() / runs:.1%}", f"{each.max() / runs:.1%}"]
        for kind, each in alarms.items()
    ]
    publish("markers", "nulls", ["No real signal", "Designs", "Mean", "Worst"], rows)
    every = np.concatenate(list(alarms.values()))
    assert every.max() <= most_by_chance(runs)
    assert every.sum() <= most_by_chance(runs * len(every))


@pytest.mark.parametrize("study", [each for studies in NULLS.values() for each in studies])
@pytest.mark.parametrize("name", ["Stability", "Lasso", "ISIS"])
def test_so_do_the_others(name, study):
    assert false_alarms(getattr(q2_featsel, f"{name}Selector"), study) <= 0.15 * RUNS


def test_each_guard_is_needed(selector):
    most = 0.15 * RUNS
    assert false_alarms(selector, subjects_mice, without=["groups", "time"]) > most
    assert false_alarms(selector, cohort_crc, without=["covariates"]) > most
    assert false_alarms(selector, depth_mice, depth_correction="none") > most


def share_found(selector, study):
    found = []
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        fit = study(rng, planted=True) if "depth" in study.__name__ else make.plant(study(rng), rng)
        found.append((selector(random_state=seed).fit(**fit).selected_ < PLANTED).sum() / PLANTED)
    print(f"\n{selector.__name__}, {study.__name__}: {np.mean(found):.0%} of planted markers")
    return np.mean(found)


@pytest.mark.parametrize(
    "studies",
    [[subjects_mice, subjects_soils], [cohort_crc], [depth_ravel], [depth_ravel_proportions]],
    ids=["groups", "covariates", "counts", "proportions"],
)
def test_most_planted_markers_survive(selector, studies):
    assert np.mean([share_found(selector, study) for study in studies]) > 0.5


def test_real_signal_survives(selector):
    table, mouse, day, diet = mice()
    in_mice = selector().fit(table, diet.to_numpy(), groups=mouse, time=day).selected_
    crc = load("crc-5cohorts")
    in_crc = selector().fit(crc.table, crc.metadata["condition"], covariates=crc.metadata["study"])
    print(f"\n{selector.__name__}: {len(in_mice)} in the mice, {len(in_crc.selected_)} in CRC")
    assert len(in_mice)
    assert "nucleatum" in " ".join(crc.feature_ids[in_crc.selected_])

"""Repeated measures, confounders and depth: no false markers, and power for real ones."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse

import q2_featsel
from q2_featsel.datasets import load_mouse_diet
from tests import confounding as make
from tests.shared_data import load

RUNS, PLANTED = 40, 5


@pytest.fixture(params=["NPFS", "Stability", "Lasso", "ISIS"])
def selector(request):
    return getattr(q2_featsel, f"{request.param}Selector")


@cache
def mice():
    example = load_mouse_diet()
    metadata = example.metadata.loc[example.table.ids()]
    table = sparse.csc_array(example.table.matrix_data.T)
    return table, metadata["mouse"].to_numpy(), metadata["day"].to_numpy(), metadata["diet"]


def subjects_mice(rng):
    table, mouse, day, _ = mice()
    return make.label_per_subject(table, mouse, rng, day)


def subjects_soils(rng):
    soils = load("soils88-ph")
    return make.label_per_subject(soils.table, soils.metadata["site"], rng)


def changes_mice(rng):
    table, mouse, day, _ = mice()
    return make.change_within_subjects(table, mouse, day, rng)


def cohort_crc(rng):
    crc = load("crc-5cohorts")
    return make.label_from_cohort(crc.table, crc.metadata["study"], rng)


def gradient_soils(rng):
    soils = load("soils88-ph")
    return make.label_from_gradient(soils.table, soils.metadata["ph"].to_numpy(), rng)


def depth_ravel(rng, planted=False):
    fit = make.random_labels(load("ravel-bv").table, rng)
    return make.thin_cases(make.plant(fit, rng) if planted else fit, rng)


def depth_ravel_proportions(rng, planted=False):
    return make.as_proportions(depth_ravel(rng, planted))


def depth_mice(rng):
    return make.thin_cases(make.random_labels(mice()[0], rng), rng)


def depth_mice_proportions(rng):
    return make.as_proportions(depth_mice(rng))


def quiet_runs(selector, study, without=(), **settings):
    quiet = 0
    for seed in range(RUNS):
        fit = study(np.random.default_rng(seed)) | dict.fromkeys(without)
        quiet += not len(selector(random_state=seed, **settings).fit(**fit).selected_)
    change = ", unguarded" if without or settings else ""
    print(f"\n{selector.__name__}, {study.__name__}{change}: nothing in {quiet} of {RUNS}")
    return quiet / RUNS


@pytest.mark.parametrize(
    "study",
    [
        *(subjects_mice, subjects_soils, changes_mice, cohort_crc, gradient_soils),
        *(depth_ravel, depth_ravel_proportions, depth_mice, depth_mice_proportions),
    ],
)
def test_no_false_markers(selector, study):
    assert quiet_runs(selector, study) >= 0.85


def test_each_guard_is_needed(selector):
    assert quiet_runs(selector, subjects_mice, without=["groups", "time"]) < 0.85
    assert quiet_runs(selector, cohort_crc, without=["covariates"]) < 0.85
    assert quiet_runs(selector, depth_mice, depth_correction="none") < 0.85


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

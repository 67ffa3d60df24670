"""How large an effect a study could have found, from effects implanted in its own features."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.normalisation import Normalised
from q2_featsel.runtime import random_stream
from q2_featsel.stats.association import GLOBAL_LEVEL, TwoPartTest
from q2_featsel.stats.records import Detectable
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.study import Study
from q2_featsel.study.tables import as_columns

POWER = 0.8
_N_FEATURES = 25
_N_PERMUTATIONS = 199
_LOG2_FOLD_CHANGES = np.r_[0, np.geomspace(1 / 8, 16, 11)]
_PREVALENCE_DIFFERENCES = np.r_[0, np.geomspace(1 / 16, 1, 7)]


def detectable_effects(
    normalised: Normalised, tested: np.ndarray, fdr: float | None, seed: int, n_jobs: int = 1
) -> Detectable:
    """The effects that a lone marker needs, to be found by the two-part test.

    The features that are present in nearest half of the samples get effects of rising size, once
    upward and once downward. They count as found when their Bayes factor would pass the global
    test. So the answer allows for the design, and for the features' spread, as the test does.
    `tested` are positions in the study's table.
    """
    study, rng = normalised.study, random_stream(seed, "power")
    table, design, outcome = study.table, study.design, study.outcome
    prevalences = np.diff(table.indptr)[tested] / table.shape[0]
    typical = np.argsort(np.abs(prevalences - 0.5), kind="stable")[:_N_FEATURES]
    values = table[:, tested[typical]].toarray() / normalised.size_factors[:, None]
    found = Detectable(
        POWER, len(tested), design.n_units, float(np.median(prevalences[typical])), None, None
    )
    values = values[:, values.any(axis=0)]
    if not values.size or not study.scale.zero_is_absence:
        return found

    bound = _evidence_needed(normalised, tested, fdr, seed, n_jobs)
    exposure = outcome.exposure()
    exposure = np.repeat(np.c_[exposure, -exposure], values.shape[1], axis=1)
    values = np.tile(values, 2)
    if study.scale.has_fold_changes:
        scaled = (values * 2 ** (size * exposure) for size in _LOG2_FOLD_CHANGES)
        size = _size_needed(study, scaled, _LOG2_FOLD_CHANGES, bound)
        found = replace(found, fold_change=None if size is None else 2**size)
    if not values.all():
        # A sample that gains the feature gets the value of one that has it.
        gained = np.column_stack([rng.choice(each[each > 0], len(each)) for each in values.T])
        filled, places = np.where(values > 0, values, gained), _presence_places(study, values, rng)
        cut = (filled * (places < 0.5 + size * exposure) for size in _PREVALENCE_DIFFERENCES)
        size = _size_needed(study, cut, _PREVALENCE_DIFFERENCES, bound)
        found = replace(found, prevalence_difference=size)
    return found


def _evidence_needed(
    normalised: Normalised, tested: np.ndarray, fdr: float | None, seed: int, n_jobs: int
) -> float:
    """The log Bayes factor with which one feature passes the global test, and the `fdr`."""
    study = normalised.study
    test = TwoPartTest(study.table, study.hypothesis, normalised.size_factors, n_jobs, tested)
    null = test.permute(_N_PERMUTATIONS, seed)
    if null.lowest_p_value > GLOBAL_LEVEL:
        return np.inf
    # The global statistic is -log10 of the smallest of several p-values. That of the largest
    # Bayes factor is one of them, and so must be smaller than the global test's level.
    level = 10 ** -np.quantile(null.global_statistics[1:], 1 - GLOBAL_LEVEL)
    return float(np.quantile(null.largest_permuted, 1 - min(level, fdr or level)))


def _presence_places(study: Study, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Uniform numbers that are lowest where a feature is present, to cut at any prevalence."""
    present = values > 0
    draws, share = rng.random(present.shape), present.mean(axis=0)
    if not varies_within(study.outcome.values, study.design.units):
        draws = draws[study.design.units]  # A subject gains or loses the feature as a whole.
    return np.where(present, draws * share, share + draws * (1 - share))


def _size_needed(
    study: Study, versions: Iterable[np.ndarray], sizes: np.ndarray, bound: float
) -> float | None:
    """The effect at which `POWER` of the features reach the bound. Each size has a version."""
    table = as_columns(sparse.hstack([as_columns(values) for values in versions]))
    test = TwoPartTest(table, study.hypothesis)
    evidence = test.log_bayes_factors().reshape(len(sizes), -1)
    # The root of a log Bayes factor, like a z statistic, rises about in line with the effect.
    roots = np.sqrt(np.maximum.accumulate(evidence.clip(0), axis=0))
    needed = [np.interp(np.sqrt(max(bound, 0)), trial, sizes, right=np.inf) for trial in roots.T]
    size = float(np.quantile(needed, POWER, method="higher"))
    return size if np.isfinite(size) else None

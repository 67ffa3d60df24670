"""The global permutation test, which a calibrated selector must pass to select anything."""

from typing import Any

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.preprocessing.size_factors import SizeFactors
from q2_featsel.selectors.base import Problem
from q2_featsel.selectors.record import GlobalTest
from q2_featsel.stats.association import Associations, TwoPartTest
from q2_featsel.study.tables import sample_totals, with_values

# If the real outcome beats all of these, or a quarter of them beat it, more permutations change
# the verdict in under 1 of 10,000 studies without signal.
FIRST_PERMUTATIONS = 99
_HOPELESS = 0.25


def scaled_test(
    problem: Problem, settings: PreparationSettings
) -> tuple[TwoPartTest, dict[str, Any]]:
    """The test of each feature, and what it resolved. By default it divides by size factors."""
    kind = _kind(settings)
    if kind != "auto":
        return _unscaled_test(problem, kind), {}
    study = problem.study
    scale = SizeFactors.fit(study.table, study.feature_ids)
    factors = scale.factors(study.table, study.feature_ids)
    test = _test(problem, study.table, factors)
    return test, {"size_factor_features": len(scale.features)}


def _kind(settings: PreparationSettings) -> str:
    return "raw" if settings.takes_raw_values else settings.abundance


def _unscaled_test(problem: Problem, kind: str) -> TwoPartTest:
    table, offset = problem.study.table, problem.offset
    if kind == "raw":
        return _test(problem, table, None)
    if kind != "presence" and offset is None:  # Logarithms have the ranks of the shares.
        return _test(problem, table, sample_totals(table))
    values = problem.table.transform(table)
    if offset is None:
        return _test(problem, values, None)
    return _test(problem, with_values(values, np.exp(values.data)), np.exp(offset))


def _test(problem: Problem, table: sparse.csc_array, divisor: np.ndarray | None) -> TwoPartTest:
    design, outcome = problem.design, problem.outcome
    return TwoPartTest(table, design, outcome, divisor, problem.n_jobs, problem.eligible)


def sequential_test(
    problem: Problem, settings: PreparationSettings, n_permutations: int
) -> GlobalTest:
    """The global test alone, which stops after 99 permutations if those leave no doubt."""
    test = _unscaled_test(problem, _kind(settings))
    result = test.permute(min(n_permutations, FIRST_PERMUTATIONS), problem.seed)
    in_doubt = 1.5 / (1 + FIRST_PERMUTATIONS) < result.global_p_value < _HOPELESS
    if in_doubt and n_permutations > FIRST_PERMUTATIONS:
        result = test.permute(n_permutations, problem.seed)
    return global_test(result)


def global_test(result: Associations) -> GlobalTest:
    """The record of the two-part test's global permutation test."""
    observed, *permuted = np.round(result.global_statistics, 6).tolist()
    statistic = "combined evidence of all features"
    return GlobalTest(statistic, observed, permuted, result.global_p_value, result.passed)


def why_nothing(test: GlobalTest, fdr: float = 1.0, lowest_q_value: float = 1.0) -> str:
    """The note on an empty selection."""
    if not test.passed:
        return (
            "The global permutation test found no association between the table and the outcome "
            f"(p = {test.p_value:.2g}), so nothing was selected."
        )
    return (
        f"The table as a whole is associated with the outcome (p = {test.p_value:.2g}), but no "
        f"single feature reaches an `fdr` of {fdr:g}: the lowest q-value is {lowest_q_value:.2g}."
    )

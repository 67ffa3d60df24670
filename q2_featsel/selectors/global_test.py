"""The global permutation test, which a calibrated selector must pass to select anything."""

from typing import Any

import numpy as np

from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.preprocessing.size_factors import SizeFactors
from q2_featsel.selectors.base import Problem
from q2_featsel.selectors.record import GlobalTest
from q2_featsel.stats.association import Associations, TwoPartTest
from q2_featsel.study.tables import take, with_values

# If the real outcome beats all of these, or a quarter of them beat it, more permutations change
# the verdict in under 1 of 10,000 studies without signal.
FIRST_PERMUTATIONS = 99
_HOPELESS = 0.25


def scaled_test(
    problem: Problem, settings: PreparationSettings
) -> tuple[TwoPartTest, dict[str, Any]]:
    """The test of each feature, and what it resolved. By default it divides by size factors."""
    if settings.abundance != "auto" or settings.takes_raw_values:
        return _unscaled_test(problem), {}
    study = problem.study
    scale = SizeFactors.fit(study.table, study.feature_ids)
    factors = scale.factors(study.table, study.feature_ids)
    table = take(study.table, columns=problem.eligible)
    test = TwoPartTest(table, study.design, study.outcome, factors, problem.n_jobs)
    return test, {"size_factor_features": len(scale.features)}


def _unscaled_test(problem: Problem) -> TwoPartTest:
    values, divisor = problem.values, None
    if problem.offset is not None:
        values, divisor = with_values(values, np.exp(values.data)), np.exp(problem.offset)
    return TwoPartTest(values, problem.design, problem.outcome, divisor, problem.n_jobs)


def sequential_test(problem: Problem, n_permutations: int) -> GlobalTest:
    """The global test alone, which stops after 99 permutations if those leave no doubt."""
    test = _unscaled_test(problem)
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

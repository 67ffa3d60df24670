"""The global permutation test, which a calibrated selector must pass to select anything."""

import numpy as np

from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.selectors.problem import Problem
from q2_featsel.selectors.record import GlobalTest
from q2_featsel.selectors.spec import N_PERMUTATIONS
from q2_featsel.stats.association import Associations, TwoPartTest
from q2_featsel.stats.records import GLOBAL_LEVEL
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.tables import with_values

# If the real outcome beats all of these, or a quarter of them beat it, more permutations change
# the verdict in under 1 of 10,000 studies without signal.
FIRST_PERMUTATIONS = 99
_CLEARLY_FAILED = 0.25


def two_part_test(problem: Problem, settings: PreparationSettings) -> TwoPartTest:
    """The test of each feature. By default it divides by size factors."""
    study, offset = problem.study, problem.offset
    if study.scale.fixed_abundance or settings.abundance == "auto":
        normalised = problem.prepared.normalised
        table, divisor = normalised.study.table, normalised.size_factors
    elif settings.abundance == "presence":
        table, divisor = problem.table.transform(study.table), None
    elif offset is None:  # Logarithms have the ranks of the shares.
        table, divisor = study.table, study.totals
    else:
        logs = problem.table.transform(study.table)
        table, divisor = with_values(logs, np.exp(logs.data)), np.exp(offset)
    return TwoPartTest(table, study.hypothesis, divisor, problem.n_jobs, problem.eligible)


def sequential_test(
    problem: Problem, settings: PreparationSettings, n_permutations: int
) -> GlobalTest:
    """The global test alone, which stops after 99 permutations if those leave no doubt."""
    test = two_part_test(problem, settings)
    result = test.permute(min(n_permutations, FIRST_PERMUTATIONS), problem.seed)
    in_doubt = 1.5 / (1 + FIRST_PERMUTATIONS) < result.global_p_value < _CLEARLY_FAILED
    # In a small study, 99 permutations may repeat the real outcome too often for it to pass.
    in_doubt |= result.lowest_p_value > GLOBAL_LEVEL
    if in_doubt and n_permutations > FIRST_PERMUTATIONS:
        result = test.permute(n_permutations, problem.seed)
    return global_test(result)


def global_test(result: Associations) -> GlobalTest:
    """The record of the two-part test's global permutation test."""
    observed, *permuted = np.round(result.global_statistics, 6).tolist()
    statistic = "combined evidence of all features"
    return GlobalTest(
        statistic, observed, permuted, result.global_p_value, result.passed, result.lowest_p_value
    )


def why_nothing(
    problem: Problem, test: GlobalTest, fdr: float = 1.0, lowest_q_value: float = 1.0
) -> str:
    """The note on an empty selection."""
    if not test.could_pass:
        note = (
            "This study is too small for a permutation test. Its labels can be rearranged in so "
            f"few ways that p cannot fall below about {test.lowest_p_value:.2g}, whatever the "
            f"table holds, and selecting needs {GLOBAL_LEVEL:g}. The test could pass with "
            f"{_enough_samples(problem)}; singling out features usually takes more."
        )
        if len(test.permuted) < N_PERMUTATIONS.default:
            note += " That limit is estimated from few permutations: raise `n_permutations`."
        return note
    if not test.passed:
        return (
            "The global permutation test found no association between the table and the outcome "
            f"(p = {test.p_value:.2g}), so nothing was selected."
        )
    return (
        f"The table as a whole is associated with the outcome (p = {test.p_value:.2g}), but no "
        f"single feature reaches an `fdr` of {fdr:g}: the lowest q-value is {lowest_q_value:.2g}."
    )


def _enough_samples(problem: Problem) -> str:
    """The smallest study of this kind whose outcome can be rearranged in over 20 ways."""
    design, outcome = problem.design, problem.outcome
    units = "samples" if design.groups is None else "groups"
    if varies_within(outcome.values, design.units):
        return "six groups in which the outcome changes"
    enough = (
        f"four {units} in each class"
        if outcome.categorical
        else f"five {units} whose values all differ"
    )
    return f"{enough} with the same covariates" if design.unit_strata.any() else enough

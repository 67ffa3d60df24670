"""Covariates as model terms, and as strata of samples that resemble each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import stats

from q2_featsel import limits
from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import MOST_CODES, Column
from q2_featsel.study.outcome import Outcome, quantile_levels

STRATUM_SIZE = 10


@dataclass(frozen=True)
class Covariate:
    name: str
    values: np.ndarray
    categorical: bool

    @classmethod
    def read(cls, column: Column) -> "Covariate":
        if not column.looks_measured():
            return cls(column.name, column.folded_codes(), categorical=True)
        numbers = column.numbers()
        distinct, codes = np.unique(numbers, return_inverse=True)
        # Batches 1, 2 and 3 are codes; and a term for each level also covers a trend.
        declared = column.declared_categorical and len(distinct) * 2 <= len(numbers)
        if (distinct == np.round(distinct)).all() and (declared or len(distinct) <= MOST_CODES):
            return cls(column.name, codes, categorical=True)
        return cls(column.name, numbers, categorical=False)

    def subset(self, rows: np.ndarray) -> "Covariate":
        return replace(self, values=self.values[rows])

    def n_terms(self) -> int:
        return len(np.unique(self.values)) - 1 if self.categorical else 1

    def terms(self) -> np.ndarray:
        if self.categorical:
            return (self.values[:, None] == np.unique(self.values)[1:]).astype(float)
        return self.values[:, None]


def model_terms(covariates: Sequence[Covariate], n_samples: int) -> np.ndarray:
    """Numbers and dummies, less those that the intercept and earlier terms already span."""
    terms = np.hstack([np.empty((n_samples, 0)), *(each.terms() for each in covariates)])
    basis = np.empty((terms.shape[1], n_samples))
    kept: list[int] = []
    for index, term in enumerate((terms - terms.mean(axis=0)).T):
        spanned = basis[: len(kept)]
        rest = term - (spanned @ term) @ spanned
        if np.ptp(term) > 0 and np.linalg.norm(rest) > 1e-7 * np.linalg.norm(term):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(index)
    return terms[:, kept]


def with_curves(covariates: Sequence[Covariate]) -> list[Covariate]:
    """Add a U shape for each number, as age and BMI often act.

    A lone number needs none: strata then follow its value, whatever the shape of its effect.
    """
    numbers = [each for each in covariates if not each.categorical]
    if len(numbers) == 1 and len(covariates) <= 2:
        return list(covariates)
    ranks = [stats.rankdata(each.values) for each in numbers]
    return [*covariates, *(Covariate("", (rank - rank.mean()) ** 2, False) for rank in ranks)]


def _targets(outcome: Outcome) -> np.ndarray:
    """The outcome as centred columns."""
    columns = Covariate("", outcome.values, bool(outcome.classes)).terms()
    return columns - columns.mean(axis=0)


def _fitted(terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    standard = (terms - terms.mean(axis=0)) / terms.std(axis=0)
    return standard @ np.linalg.lstsq(standard, targets, rcond=None)[0]


def propensity(terms: np.ndarray, outcome: Outcome) -> np.ndarray:
    """One number for each sample: the direction in which the covariates predict the outcome."""
    fitted = _fitted(terms, _targets(outcome))
    if not fitted.any():
        return np.zeros(len(terms))
    score = fitted @ np.linalg.svd(fitted, full_matrices=False)[2][0]
    return np.round(score / np.abs(score).max(), 9)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code for each pair of codes that occurs."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def members(codes: np.ndarray) -> list[np.ndarray]:
    """The positions that hold each code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def stratify(
    categories: Sequence[np.ndarray],
    score: np.ndarray,
    n_parts: Callable[[int], int],
) -> np.ndarray:
    """Cross the categories while that leaves enough in each, then cut each by `score`."""
    strata = np.zeros(len(score), np.int64)
    for codes in sorted(categories, key=lambda codes: -len(np.unique(codes))):
        finer = cross(strata, codes)
        if not strata.any() or (finer.max() + 1) * STRATUM_SIZE <= len(score):
            strata = finer
    parts = np.empty_like(strata)
    for rows in members(strata):
        parts[rows] = quantile_levels(score[rows], max(1, n_parts(len(rows))))
    return cross(strata, parts)


def varies_within(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether any two samples with one code have different values."""
    one_of_each = np.empty(codes.max() + 1, values.dtype)
    one_of_each[codes] = values
    return bool((one_of_each[codes] != values).any())


def check_covariates(covariates: Sequence[Covariate], outcome: Outcome) -> None:
    """Refuse covariates that leave nothing for the features to explain."""
    for covariate in covariates:
        if covariate.categorical and not varies_within(outcome.values, covariate.values):
            raise _determines([covariate], outcome)
    limits.check_size(
        "covariate terms (one for each number, and for each level of a category)",
        sum(covariate.n_terms() for covariate in covariates),
        limits.MAX_COVARIATE_TERMS,
        "Name fewer in `covariate_columns`; a column of subjects belongs in `groups`.",
    )
    alone = [[covariate] for covariate in covariates]
    for suspects in [*alone, covariates] if len(covariates) > 1 else alone:
        terms = model_terms(suspects, len(outcome.values))
        if terms.size and _predicts_exactly(terms, outcome):
            raise _determines(suspects, outcome)


def _predicts_exactly(terms: np.ndarray, outcome: Outcome) -> bool:
    if outcome.classes:
        score = propensity(terms, outcome)
        spans = sorted((score[rows].min(), score[rows].max()) for rows in members(outcome.values))
        return all(low[1] < high[0] for low, high in pairwise(spans))
    targets = _targets(outcome)
    return bool(np.var(targets - _fitted(terms, targets)) < 1e-6 * np.var(targets))


def _determines(covariates: Sequence[Covariate], outcome: Outcome) -> InputError:
    return InputError(
        f"The outcome {outcome.name!r} is determined by the covariate(s) "
        f"{quote_some(each.name for each in covariates)}, so their effects cannot be told apart. "
        "Leave the covariate out of `covariate_columns`, or add samples in which the two differ. "
        "A column of subjects belongs in `groups`."
    )

"""Covariates as people code them, and as the terms of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from q2_featsel.study.columns import MOST_CODES, Column, casefold
from q2_featsel.study.outcome import Outcome

MOST_TERMS_OF_A_NUMBER = 5
_N_KNOTS = 25
# Whole numbers that are each used this often, on average, may be batches or plates.
_LEAST_USES_OF_A_CODE = 4
_FEW_CODES, _MOST_CODES_FROM_ONE = 12, 50
_LACK_OF_FIT = 0.01


@dataclass(frozen=True)
class Covariate:
    """Numbers, or for a category the codes of its `levels`."""

    name: str
    values: np.ndarray
    categorical: bool
    levels: tuple[str, ...] = ()
    # How many terms a number gets.
    flexibility: int = 1

    @classmethod
    def read(cls, column: Column, outcome: Outcome, n_covariates: int = 1) -> "Covariate":
        """No value may be missing."""
        column, n_samples = column.with_amounts(), len(column.codes)
        if not column.looks_measured():
            if len(column.spellings) * _LEAST_USES_OF_A_CODE > n_samples:
                column.refuse_unclear_dates()
            return cls.of_categories(column)
        numbers = column.numbers()
        distinct, first, codes = np.unique(numbers, return_index=True, return_inverse=True)
        room = min(n_samples // (8 * n_covariates + 8), len(distinct) // 3)
        number = cls(column.name, numbers, False, (), int(np.clip(room, 1, MOST_TERMS_OF_A_NUMBER)))
        category = cls(column.name, codes, True, tuple(column.spellings[column.codes[first]]))
        if (distinct != np.round(distinct)).any():
            return number
        declared = column.declared_categorical and len(distinct) * 2 <= n_samples
        # A term for each level also covers a trend.
        if declared or len(distinct) <= MOST_CODES:
            return category
        repeated = len(distinct) * _LEAST_USES_OF_A_CODE <= n_samples
        if repeated and (_look_like_codes(distinct) or _lacks_fit(number, codes, outcome)):
            return category
        return number

    @classmethod
    def of_categories(cls, column: Column) -> "Covariate":
        codes, levels = column.categories()
        return cls(column.name, codes, True, levels)

    def subset(self, rows: np.ndarray) -> "Covariate":
        return replace(self, values=self.values[rows])

    def n_terms(self) -> int:
        return len(np.unique(self.values)) - 1 if self.categorical else self.flexibility

    def terms(self) -> np.ndarray:
        terms = Coding.fit(self).transform(self)
        if self.categorical or self.flexibility == 1:
            return terms
        # A number's terms are nearly collinear, which would slow a solver down.
        terms = terms[:, independent_terms(terms)]
        return np.linalg.qr(terms - terms.mean(axis=0))[0] * np.sqrt(len(terms))


def _look_like_codes(distinct: np.ndarray) -> bool:
    """A few numbers, numbers counted from one, or scattered ones such as runs and their dates."""
    filled = len(distinct) / (np.ptp(distinct) + 1)
    from_one = distinct[0] in (0, 1) and len(distinct) <= _MOST_CODES_FROM_ONE
    return bool(len(distinct) <= _FEW_CODES or from_one or filled < 0.3)


def _lacks_fit(number: Covariate, codes: np.ndarray, outcome: Outcome) -> bool:
    """An F test: does the outcome differ between the values by more than a smooth curve does?"""
    targets, terms = outcome_columns(outcome), model_terms([number], len(codes))
    about_curve = ((targets - fitted_values(terms, targets)) ** 2).sum()
    within = sum(len(rows) * targets[rows].var(axis=0).sum() for rows in members(codes))
    freedom = np.array([len(codes) - codes.max() - 1, codes.max() - terms.shape[1]])
    left = min(1, within / max(about_curve, 1e-300))
    return bool(special.betainc(*freedom * targets.shape[1] / 2, left) < _LACK_OF_FIT)


@dataclass(frozen=True)
class Coding:
    """How one covariate becomes terms, learnt from the samples that it is fitted on.

    A category has an indicator for each level but the first. A number is itself, a cubic in its
    ranks and their normal score, so that neither skew nor a wild value undoes the adjustment.
    """

    name: str
    levels: tuple[str, ...] | None = None
    # A number's quantiles, and their normal scores.
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()
    n_terms: int = 0

    @classmethod
    def fit(cls, covariate: Covariate) -> "Coding":
        if covariate.categorical:
            levels = tuple(covariate.levels[code] for code in np.unique(covariate.values))
            return cls(covariate.name, levels, n_terms=len(levels) - 1)
        reach = -special.ndtri(1 / max(len(covariate.values), 4))
        scores = np.linspace(-reach, reach, _N_KNOTS)
        quantiles = np.quantile(covariate.values, special.ndtr(scores), method="hazen")
        knots, codes = np.unique(quantiles, return_inverse=True)
        scores = special.ndtri(np.bincount(codes, special.ndtr(scores)) / np.bincount(codes))
        pairs = tuple(knots.tolist()), tuple(scores.tolist())
        return cls(covariate.name, None, *pairs, covariate.flexibility)

    def transform(self, covariate: Covariate) -> np.ndarray:
        """Samples by terms. A level that was not seen in fitting has NaN for each."""
        if self.levels is not None:
            known = {casefold(level): code for code, level in enumerate(self.levels)}
            codes = np.array([known.get(casefold(level), -1) for level in covariate.levels])
            codes = codes[covariate.values, None]
            return np.where(codes < 0, np.nan, codes == np.arange(1, len(self.levels)))
        score = np.interp(covariate.values, self.knots, self.scores)
        rank = 2 * special.ndtr(score) - 1
        low, high = self.knots[0], self.knots[-1]
        value = np.clip(covariate.values, 2 * low - high, 2 * high - low)
        return np.column_stack([value, rank, rank**2, rank**3, score][: self.n_terms])


def independent_terms(terms: np.ndarray) -> np.ndarray:
    """The positions of the terms that the intercept and earlier terms do not span."""
    basis = np.empty(terms.T.shape)
    kept: list[int] = []
    for index, term in enumerate((terms - terms.mean(axis=0)).T):
        spanned = basis[: len(kept)]
        rest = term - (spanned @ term) @ spanned
        if np.ptp(term) > 0 and np.linalg.norm(rest) > 1e-7 * np.linalg.norm(term):
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(index)
    return np.array(kept, dtype=np.int64)


def model_terms(covariates: Sequence[Covariate], n_samples: int) -> np.ndarray:
    """The covariates' terms, of full rank and without the intercept."""
    terms = np.hstack([np.empty((n_samples, 0)), *(each.terms() for each in covariates)])
    return terms[:, independent_terms(terms)]


def outcome_columns(outcome: Outcome) -> np.ndarray:
    """The number, or an indicator of each class but the first to appear; centred."""
    columns = outcome.values[:, None]
    if outcome.classes:
        codes = outcome.nameless_levels()
        columns = codes[:, None] == np.arange(1, max(codes.max(), 1) + 1)
    return columns - columns.mean(axis=0)


def fitted_values(terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The least-squares fit of centred targets."""
    standard = (terms - terms.mean(axis=0)) / terms.std(axis=0)
    return standard @ np.linalg.lstsq(standard, targets, rcond=None)[0]


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code for each pair of codes that occurs."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def members(codes: np.ndarray) -> list[np.ndarray]:
    """The positions that hold each code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def varies_within(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether any two samples with one code have different values."""
    one_of_each = np.empty(codes.max() + 1, values.dtype)
    one_of_each[codes] = values
    return bool((one_of_each[codes] != values).any())

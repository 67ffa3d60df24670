"""Covariates as people code them, and as the terms of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt

import numpy as np
from scipy import special

from q2_featsel.study.columns import MOST_CODES, Column, casefold

# The terms of a number that `Coding` knows. Tests and effects may add waves to them.
_CODED_TERMS = 5
_N_KNOTS = 25
# At most one term for so many samples goes to the single values of whole numbers.
_SAMPLES_PER_VALUE = 4
_MOST_BATCHES = 50


@dataclass(frozen=True)
class Covariate:
    """Numbers, or for a category the codes of its `levels`.

    Repeated whole numbers may be batches or amounts. They are categories, since a term for each
    value is right for both, and keep their `amounts`, which place a value that is new.
    """

    name: str
    values: np.ndarray
    categorical: bool
    levels: tuple[str, ...] = ()
    # How many terms a number gets.
    flexibility: int = 1
    # The number that each level stands for, if any.
    amounts: tuple[float, ...] = ()
    # How many terms a number may get in a trained model, which takes none that others leave over.
    equal_share: int = _CODED_TERMS

    @classmethod
    def of_categories(cls, column: Column) -> "Covariate":
        codes, levels = column.categories()
        return cls(column.name, codes, True, levels)

    @classmethod
    def of_values(cls, column: Column) -> "Covariate":
        """A level for each distinct number."""
        amounts, first, codes = np.unique(column.numbers(), return_index=True, return_inverse=True)
        levels = tuple(column.spellings[column.codes[first]])
        return cls(column.name, codes, True, levels, amounts=tuple(amounts.tolist()))

    def as_number(self) -> "Covariate":
        """Whole numbers as amounts. Any other covariate stays as it is."""
        if not self.amounts:
            return self
        values = np.array(self.amounts)[self.values]
        return replace(self, values=values, categorical=False, levels=(), amounts=())

    def simplified(self) -> "Covariate":
        """Whole numbers as amounts, unless they are few, or count from 1 as batches do."""
        n_values = len(self.amounts)
        few = n_values <= MOST_CODES or n_values**2 <= len(self.values)
        counted = self.amounts[:1] == (1,) and n_values <= _MOST_BATCHES
        return self if few or counted else self.as_number()

    def subset(self, rows: np.ndarray) -> "Covariate":
        return replace(self, values=self.values[rows])

    def n_terms(self) -> int:
        return len(np.unique(self.values)) - 1 if self.categorical else self.flexibility

    def terms(self) -> np.ndarray:
        """What tests and effects adjust for."""
        terms = Coding.fit(self).transform(self)
        if self.categorical or self.flexibility == 1:
            return terms
        if self.flexibility > _CODED_TERMS:
            # Cosines of the ranks, of rising frequency. The cubic already covers the first three.
            half_waves = 4 + np.arange(self.flexibility - _CODED_TERMS)
            ranks = (terms[:, 1] + 1) / 2
            terms = np.hstack([terms, np.cos(np.pi * np.outer(ranks, half_waves))])
        # A number's terms are nearly collinear, which would slow a solver down.
        terms = terms[:, independent_terms(terms)]
        return np.linalg.qr(terms - terms.mean(axis=0))[0] * np.sqrt(len(terms))


def read_covariates(columns: Sequence[Column], units: np.ndarray) -> list[Covariate]:
    """How each column is coded depends on its values, and never on the outcome. None is missing."""
    covariates, terms_spent = [], 0
    needs = [len(column.spellings) - 1 for column in columns]
    for column in sorted(columns, key=lambda each: (len(each.spellings), each.name)):
        # A column that is constant within units has one independent value for each unit.
        size = len(units) if varies_within(column.codes, units) else units.max() + 1
        most_values = size // _SAMPLES_PER_VALUE - terms_spent
        covariate = _read(column.with_amounts(), size, needs, most_values)
        if len(covariate.amounts) > MOST_CODES:
            terms_spent += covariate.n_terms()
        covariates.append(covariate)
    return covariates


def _read(column: Column, size: int, needs: Sequence[int], most_values: int) -> Covariate:
    n_samples = len(column.codes)
    if not column.looks_measured():
        if len(column.spellings) * _SAMPLES_PER_VALUE > n_samples:
            column.refuse_unclear_dates()
        return Covariate.of_categories(column)
    covariate = Covariate.of_values(column)
    n_values = len(covariate.amounts)
    equal_share = curve_terms(size, n_values, len(needs))
    # A column with few values, such as sex, leaves the rest of its share to the curves.
    small = [need for need in needs if need <= equal_share]
    flexibility = curve_terms(size, n_values, len(needs) - len(small), sum(small))
    covariate = replace(covariate, flexibility=flexibility, equal_share=equal_share)
    if any(amount != round(amount) for amount in covariate.amounts):
        return covariate.as_number()
    if n_values <= 2 or (column.declared_categorical and n_values * 2 <= n_samples):
        return replace(covariate, amounts=())
    return covariate if n_values <= max(MOST_CODES, most_values) else covariate.as_number()


def curve_terms(size: int, n_values: int, n_covariates: int, taken: int = 0) -> int:
    """How many terms follow the curve of a number, in a study of this size.

    More samples expose a smaller misfit, so the terms grow, with the root of the size. Those of
    all covariates together stay under a quarter of it, with those `taken` by further covariates.
    """
    return max(1, min(isqrt(size), (size // 4 - taken) // (n_covariates + 1), n_values // 3))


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
        return cls(covariate.name, None, *pairs, min(covariate.flexibility, _CODED_TERMS))

    @cached_property
    def amounts(self) -> np.ndarray:
        """The number that each level stands for. Empty unless all are numbers."""
        column = Column.read(list(self.levels or ()), self.name)
        if column.missing.any() or not len(column.codes):
            return np.empty(0)
        amounts = column.with_amounts().amounts[column.codes]
        return amounts if np.isfinite(amounts).all() else np.empty(0)

    def transform(self, covariate: Covariate) -> np.ndarray:
        """Samples by terms. A level that was not seen, and is no number, has NaN for each."""
        if self.levels is not None:
            return self._indicators(covariate, self.levels)[covariate.values]
        values = covariate.as_number().values
        score = np.interp(values, self.knots, self.scores)
        rank = 2 * special.ndtr(score) - 1
        low, high = self.knots[0], self.knots[-1]
        value = np.clip(values, 2 * low - high, 2 * high - low)
        return np.column_stack([value, rank, rank**2, rank**3, score][: self.n_terms])

    def _indicators(self, covariate: Covariate, levels: tuple[str, ...]) -> np.ndarray:
        """A row for each of the covariate's levels. A new number is shared among its neighbours."""
        known = {casefold(level): code for code, level in enumerate(levels)}
        codes = np.array([known.get(casefold(level), -1) for level in covariate.levels])
        unseen, identity = codes < 0, np.eye(len(levels))
        rows = np.where(unseen[:, None], np.nan, identity[codes])
        if unseen.any() and covariate.amounts and self.amounts.size:
            order, new = np.argsort(self.amounts), np.array(covariate.amounts)[unseen]
            shares = [np.interp(new, self.amounts[order], each[order]) for each in identity]
            rows[unseen] = np.transpose(shares)
        return rows[:, 1:]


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


def group_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each sample, the mean of the values that share its code."""
    return np.bincount(codes, values)[codes] / np.bincount(codes)[codes]


def centred_within(columns: np.ndarray, codes: np.ndarray) -> np.ndarray:
    means = [group_means(each, codes) for each in columns.T]
    return columns - np.reshape(means, columns.T.shape).T


def varies_within(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether any two samples with one code have different values."""
    one_of_each = np.empty(codes.max() + 1, values.dtype)
    one_of_each[codes] = values
    return bool((one_of_each[codes] != values).any())

"""The hypothesis as the terms, weights and contrasts of each feature's regressions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from q2_featsel.study.design import MIN_GROUPS
from q2_featsel.study.hypothesis import Hypothesis


@dataclass(frozen=True)
class EffectDesign:
    """What the regressions of all features share. Samples stand in the order of their units."""

    hypothesis: Hypothesis
    # For each sample: its row of the table, and its unit, numbered from 0.
    rows: np.ndarray
    units: np.ndarray
    # Where units are compared with each other, each unit's add up to the same.
    weights: np.ndarray
    # Whether the effects are measured within units.
    within: bool
    # The intercept, the `n_adjusted` terms, any levels of the units, and last the effects' terms.
    terms: np.ndarray
    n_adjusted: int

    @classmethod
    def build(
        cls, hypothesis: Hypothesis, rows: np.ndarray | None = None, adjusted: bool = True
    ) -> "EffectDesign":
        """For all the samples or these `rows`, and with or without the terms adjusted for."""
        units = hypothesis.design.units
        rows = np.arange(len(units)) if rows is None else rows
        rows = rows[np.argsort(units[rows], kind="stable")]
        _, units, visits = np.unique(units[rows], return_inverse=True, return_counts=True)
        effects, covariates = hypothesis.effect_terms[rows], hypothesis.adjusted_terms[rows]
        covariates = covariates[:, (np.ptp(covariates, axis=0) > 0) & adjusted]
        covariates = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)

        means = _unit_sums(effects, units) / visits[:, None]
        within = _changes_tell_most(effects, means, units, visits)
        if within:
            weights, levels = np.ones(len(rows)), _unit_levels(effects, means, units)
        else:
            weights, levels = 1 / (visits[units] * np.mean(1 / visits)), effects[:, :0]
        terms = np.hstack([np.ones((len(rows), 1)), covariates, levels, effects])
        return cls(hypothesis, rows, units, weights, within, terms, covariates.shape[1])

    @property
    def n_effects(self) -> int:
        return len(self.hypothesis.effect_labels)

    def ranked_terms(self) -> np.ndarray:
        """The intercept, what is adjusted for, and the effects' terms for a rank correlation."""
        effects = self.hypothesis.outcome.ranked(self.terms[:, -self.n_effects :])
        return np.hstack([self.terms[:, : 1 + self.n_adjusted], effects])

    @cached_property
    def sides(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each effect, masks of the samples that it compares, such as two classes.

        An effect within units compares only the units that have samples on both sides, if any
        do. A trial's two arms have none, and are compared through their baselines.
        """
        effects = self.terms[:, -self.n_effects :]
        baselines = np.zeros_like(effects)
        if self.within:
            baselines = (self.unit_sums(effects) / np.bincount(self.units)[:, None])[self.units]
        uppers = self.hypothesis.outcome.upper_sides(effects, baselines)
        lower, sides = ~uppers.any(axis=1), []
        for upper in uppers.T:
            has_both = self.unit_sums(np.c_[lower, upper].astype(int)).all(axis=1)
            compared = has_both[self.units] | (not (self.within and has_both.any()))
            sides.append((lower & compared, upper & compared))
        return sides

    def unit_sums(self, values: Any) -> Any:
        """Add up each unit's rows of an array or a `csc_array`."""
        n_units = self.units[-1] + 1
        if n_units == len(self.units):
            return values
        if not sparse.issparse(values):
            return _unit_sums(values, self.units)
        entries = values.data, self.units[values.indices], values.indptr
        sums = sparse.csc_array(entries, (n_units, values.shape[1]), copy=True)
        sums.sum_duplicates()
        return sums


def _unit_sums(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, np.flatnonzero(np.diff(units, prepend=-1)))


def _changing_units(changes: np.ndarray, units: np.ndarray) -> np.ndarray:
    return _unit_sums(np.abs(changes), units).max(axis=1) > 1e-9


def _unit_levels(effects: np.ndarray, means: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The units' mean outcomes, beside which an effect is one within units (Mundlak's device).

    Units whose outcome never changes get terms of their own. On one line with the others, they
    would make a logistic regression extrapolate far beyond the data.
    """
    steady = ~_changing_units(effects - means[units], units)[:, None]
    if steady.any():
        means = np.hstack([means * ~steady, means * steady, steady])
    return means[units]


def _changes_tell_most(
    effects: np.ndarray, means: np.ndarray, units: np.ndarray, visits: np.ndarray
) -> bool:
    """Whether changes within units hold most of the information on every effect.

    A unit's samples are taken to have a correlation of one half.
    """
    changes = effects - means[units]
    if _changing_units(changes, units).sum() < MIN_GROUPS:
        return False
    between = (means - means.mean(axis=0)) * np.sqrt(visits / (visits + 1))[:, None]
    return bool(np.linalg.eigvalsh(changes.T @ changes - between.T @ between).min() > -1e-9)

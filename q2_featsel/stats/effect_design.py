"""The study design as the terms, weights and contrasts of each feature's regressions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, stats

from q2_featsel.study.design import MIN_GROUPS
from q2_featsel.study.outcomes.base import Outcome


@dataclass(frozen=True)
class EffectDesign:
    """What the regressions of all features share. Samples stand in the order of their units.

    Attributes
    ----------
    rows : ndarray
        The table's row for each sample.
    units : ndarray
        Each sample's unit, numbered from 0.
    weights : ndarray
        Where units are compared with each other, each unit's add up to the same.
    within : bool
        Whether the outcome's effect is measured within units.
    terms : ndarray of samples by terms
        The intercept, what is adjusted for, and last the outcome's `n_effects` terms.
    n_effects : int
    n_covariates : int
        The terms after the intercept that are the study's own covariates.
    numeric : bool
        Whether the outcome is a number.
    """

    rows: np.ndarray
    units: np.ndarray
    weights: np.ndarray
    within: bool
    terms: np.ndarray
    n_effects: int
    n_covariates: int
    numeric: bool

    @classmethod
    def build(
        cls,
        outcome: Outcome,
        covariates: np.ndarray,
        units: np.ndarray,
        rows: np.ndarray | None = None,
    ) -> "EffectDesign":
        """Lay out the regressions.

        Parameters
        ----------
        outcome : Outcome
        covariates : ndarray of samples by terms
            They may be collinear.
        units : ndarray
            A code for each sample's independent unit.
        rows : ndarray, optional
            The samples to use, if not all.

        Returns
        -------
        EffectDesign
        """
        rows = np.arange(len(units)) if rows is None else rows
        rows = rows[np.argsort(units[rows], kind="stable")]
        _, units, visits = np.unique(units[rows], return_inverse=True, return_counts=True)
        effects, covariates = outcome.effect_terms()[rows], covariates[rows]
        covariates = covariates[:, np.ptp(covariates, axis=0) > 0]
        covariates = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)

        means = _unit_sums(effects, units) / visits[:, None]
        within = _changes_tell_most(effects, means, units, visits)
        if within:
            weights, levels = np.ones(len(rows)), _unit_levels(effects, means, units)
        else:
            weights, levels = 1 / (visits[units] * np.mean(1 / visits)), effects[:, :0]
        terms = np.hstack([np.ones((len(rows), 1)), covariates, levels, effects])
        sizes = effects.shape[1], covariates.shape[1]
        return cls(rows, units, weights, within, terms, *sizes, numeric=not outcome.classes)

    def ranked_terms(self) -> np.ndarray:
        """The intercept, the covariates and the outcome's terms, with a number as its ranks."""
        effects = self.terms[:, -self.n_effects :]
        if self.numeric:
            effects = stats.rankdata(effects, axis=0) / len(effects)
        return np.hstack([self.terms[:, : 1 + self.n_covariates], effects])

    @cached_property
    def sides(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each effect, masks of the samples that it compares.

        These are the reference and a class, or the lower and the upper half of a number. An effect
        within units compares only the units that have samples on both sides.
        """
        effects = self.terms[:, -self.n_effects :]
        if self.numeric:
            if self.within:
                means = self.unit_sums(effects) / np.bincount(self.units)[:, None]
                effects = (effects - means[self.units]).round(10)
            effects = stats.rankdata(effects, axis=0) > (len(effects) + 1) / 2
        lower, sides = ~effects.any(axis=1), []
        for upper in effects.T.astype(bool):
            has_both = self.unit_sums(np.c_[lower, upper].astype(int)).all(axis=1)
            compared = has_both[self.units] | (not self.within)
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

"""The study design as the terms, weights and contrasts of each feature's regressions."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from q2_featsel.study.design import MIN_GROUPS
from q2_featsel.study.outcome import Outcome


def outcome_terms(outcome: Outcome) -> np.ndarray:
    """Code an outcome for regression.

    Parameters
    ----------
    outcome : Outcome

    Returns
    -------
    ndarray of samples by terms
        An indicator for each class but the reference, or the number in standard deviations.
    """
    if outcome.classes:
        return (outcome.values[:, None] == np.arange(1, len(outcome.classes))).astype(float)
    return ((outcome.values - outcome.values.mean()) / outcome.values.std(ddof=1))[:, None]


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
    """

    rows: np.ndarray
    units: np.ndarray
    weights: np.ndarray
    within: bool
    terms: np.ndarray
    n_effects: int

    @classmethod
    def build(
        cls,
        effects: np.ndarray,
        covariates: np.ndarray,
        units: np.ndarray,
        rows: np.ndarray | None = None,
    ) -> "EffectDesign":
        """Lay out the regressions.

        Parameters
        ----------
        effects, covariates : ndarray of samples by terms
            The outcome's terms, and those to adjust for, which may be collinear.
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
        effects, covariates = effects[rows], covariates[rows]
        covariates = covariates[:, np.ptp(covariates, axis=0) > 0]
        covariates = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)

        means = _unit_sums(effects, units) / visits[:, None]
        within = _changes_tell_most(effects, means, units, visits)
        if within:
            # Beside the units' mean outcomes, an effect is one within units (Mundlak's device).
            covariates, weights = np.hstack([covariates, means[units]]), np.ones(len(rows))
        else:
            weights = 1 / (visits[units] * np.mean(1 / visits))
        terms = np.hstack([np.ones((len(rows), 1)), covariates, effects])
        return cls(rows, units, weights, within, terms, effects.shape[1])

    def contrasts(self, ranked: bool) -> tuple[np.ndarray, np.ndarray]:
        """The linear map from any score of all the samples to its adjusted effects.

        Parameters
        ----------
        ranked : bool
            Replace the outcome, a number, by its ranks.

        Returns
        -------
        contrasts : ndarray of samples by effects
        covariance : ndarray
            Of the effects, for a score of variance 1. Where units are compared with each other,
            it takes their samples to be alike.
        """
        terms, roots = self.terms.copy(), np.sqrt(self.weights)[:, None]
        if ranked:
            terms[:, -1] = stats.rankdata(terms[:, -1]) / len(terms)
        if self.within:
            terms -= (_unit_sums(terms, self.units) / np.bincount(self.units)[:, None])[self.units]
        contrasts = np.linalg.pinv(terms * roots, 1e-9)[-self.n_effects :].T * roots
        independent = contrasts if self.within else _unit_sums(contrasts, self.units)
        return np.ascontiguousarray(contrasts), independent.T @ independent


def _unit_sums(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, np.flatnonzero(np.diff(units, prepend=-1)))


def _changes_tell_most(
    effects: np.ndarray, means: np.ndarray, units: np.ndarray, visits: np.ndarray
) -> bool:
    """Whether changes within units hold most of the information on every effect.

    A unit's samples are taken to have a correlation of one half.
    """
    changes = effects - means[units]
    if (_unit_sums(np.abs(changes), units).max(axis=1) > 1e-9).sum() < MIN_GROUPS:
        return False
    between = (means - means.mean(axis=0)) * np.sqrt(visits / (visits + 1))[:, None]
    return bool(np.linalg.eigvalsh(changes.T @ changes - between.T @ between).min() > -1e-9)

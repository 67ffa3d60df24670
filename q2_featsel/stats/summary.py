"""What each feature looks like against the outcome: as given, and adjusted for the design."""

import numpy as np
import pandas as pd

from q2_featsel.preprocessing.normalisation import Normalised, normalise
from q2_featsel.stats.effect_design import EffectDesign, outcome_terms
from q2_featsel.stats.effect_names import FOLD_CHANGE, ODDS_RATIO, column, contrast_labels
from q2_featsel.stats.effects import Abundances, Interval, deciding_effects, estimate_effects
from q2_featsel.stats.meta_analysis import random_effects
from q2_featsel.study.covariates import members
from q2_featsel.study.study import Study
from q2_featsel.study.tables import column_blocks, sample_totals, take, with_values

Columns = dict[str, np.ndarray]


def feature_summary(study: Study) -> pd.DataFrame:
    """Describe every feature, and estimate its effects on the table as it is.

    Parameters
    ----------
    study : Study

    Returns
    -------
    DataFrame
        By feature id, the columns of `details` that depend on no selector.
    """
    effects = StudyEffects(normalise(study)).adjusted(np.arange(study.table.shape[1]))
    return pd.DataFrame(effects | describe(study), pd.Index(study.feature_ids, name="id"))


def describe(study: Study) -> Columns:
    """Each feature's prevalence, and the mean and standard deviation of its relative abundance.

    Parameters
    ----------
    study : Study
        A table with negative values has no relative abundances, and is described as it is.

    Returns
    -------
    dict
        Columns for each class; for a number, for all samples, and Pearson's correlation.
    """
    table, outcome = study.table, study.outcome
    totals = sample_totals(table) if table.data.min(initial=0) >= 0 else np.ones(table.shape[0])
    scale = 1 / np.where(totals > 0, totals, 1)[:, None]
    membership = _membership(study)
    sizes = membership.sum(axis=0)
    counts, means, squares = np.empty((3, table.shape[1], len(sizes)))
    for features in column_blocks(np.diff(table.indptr)):
        block = table[:, features]
        counts[features] = with_values(block, np.ones(block.nnz)).T @ membership
        means[features] = block.T @ (membership * scale) / sizes
        squares[features] = with_values(block, block.data**2).T @ (membership * scale**2)
    deviations = np.sqrt(np.maximum(squares - sizes * means**2, 0) / np.maximum(sizes - 1, 1))

    columns = _prevalences(study, counts, sizes)
    for code, label in enumerate(outcome.classes or [None]):
        columns[column("mean", label=label)] = means[:, code]
        columns[column("sd", label=label)] = deviations[:, code]
    if not outcome.classes:
        products = (table.T @ (outcome_terms(outcome) * scale))[:, 0]
        spread = deviations[:, 0] * (sizes[0] - 1)
        columns["correlation"] = np.divide(
            products, spread, np.zeros(len(spread)), where=spread > 0
        )
    return columns


class StudyEffects:
    """The effects of a study's features, under the names that `details` gives them.

    Each method takes `columns`, positions in the study's table, and gives a value for each.

    Parameters
    ----------
    normalised : Normalised
    n_jobs : int

    Attributes
    ----------
    abundances : Abundances
    design : EffectDesign
    """

    def __init__(self, normalised: Normalised, n_jobs: int = 1) -> None:
        study = normalised.study
        self._study, self._labels = study, contrast_labels(study.outcome.classes)
        self.abundances = Abundances(study.table, normalised.size_factors, np.arange(0), n_jobs)
        self.design = self._design(study.design.covariates)

    def adjusted(self, columns: np.ndarray) -> Columns:
        """Both effects with their intervals, `direction` and, for classes, `higher_in`."""
        abundances, outcome = self.abundances.of(columns), self._study.outcome
        effects = estimate_effects(abundances, self.design)
        named = self._named(effects)
        deciding = deciding_effects(abundances, self.design, outcome, *effects)
        overall = np.nan_to_num(deciding) @ (outcome.class_sizes()[1:] or [1])
        directions = np.array(["none", "positive", "negative"], dtype=object)
        named["direction"] = directions[np.sign(overall).astype(int)]
        if outcome.classes:
            highest = np.nanargmax(np.c_[np.zeros(len(deciding)), deciding], axis=1)
            names = np.array([*outcome.classes, np.nan], dtype=object)
            named["higher_in"] = names[np.where(np.nan_to_num(deciding).any(axis=1), highest, -1)]
        return named

    def unadjusted(self, columns: np.ndarray) -> Columns:
        """Both effects without the covariates and cohorts. Groups still count as such."""
        design = self._design(self._study.design.covariates[:, :0])
        return self._named(estimate_effects(self.abundances.of(columns), design), "unadjusted_")

    def by_cohort(self, columns: np.ndarray, given: Study) -> tuple[pd.DataFrame, Columns]:
        """Both effects within each cohort, adjusted for the other covariates, and pooled.

        Parameters
        ----------
        columns : ndarray
        given : Study
            Before any correction for depth, for the prevalences.

        Returns
        -------
        cohorts : DataFrame
            A row for each feature in each cohort.
        pooled : dict
            The random-effects summaries and the heterogeneity.
        """
        cohorts, membership = given.design.cohorts, _membership(given)
        assert cohorts is not None
        present = take(given.table, columns=columns).astype(bool)
        frames, effects = [], []
        for rows in members(cohorts.values):
            design = self._design(given.design.covariates, rows)
            effects.append(estimate_effects(self.abundances.of(columns), design))
            inside = membership[rows]
            frame = {
                "id": given.feature_ids[columns],
                "cohort": cohorts.levels[cohorts.values[rows[0]]],
                "n_samples": len(rows),
                **self._named(effects[-1]),
                **_prevalences(given, present[rows].T @ inside, inside.sum(axis=0)),
            }
            frames.append(pd.DataFrame(frame))
        pooled: Columns = {}
        for name, each in zip((FOLD_CHANGE, ODDS_RATIO), zip(*effects, strict=True), strict=True):
            pooled |= random_effects(each).columns(name, self._labels)
        return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True), pooled

    def _design(self, covariates: np.ndarray, rows: np.ndarray | None = None) -> EffectDesign:
        study = self._study
        return EffectDesign.build(
            outcome_terms(study.outcome), covariates, study.design.units, rows
        )

    def _named(self, effects: tuple[Interval, Interval], prefix: str = "") -> Columns:
        fold_change = effects[0].columns(prefix + FOLD_CHANGE, self._labels)
        return fold_change | effects[1].columns(prefix + ODDS_RATIO, self._labels)


def _membership(study: Study) -> np.ndarray:
    """An indicator for each class or, for a number, one for all the samples."""
    classes, values = study.outcome.classes, study.outcome.values
    return np.eye(len(classes))[values] if classes else np.ones((len(values), 1))


def _prevalences(study: Study, counts: np.ndarray, sizes: np.ndarray) -> Columns:
    shares = counts / np.where(sizes > 0, sizes, np.nan)
    labels = study.outcome.classes or [None]
    return {column("prevalence", label=label): shares[:, k] for k, label in enumerate(labels)}

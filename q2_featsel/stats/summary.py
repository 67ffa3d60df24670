"""What each feature looks like against the outcome: as given, and adjusted for the design."""

from functools import partial

import numpy as np
import pandas as pd

from q2_featsel.preprocessing.normalisation import Normalised
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effect_names import FOLD_CHANGE, ODDS_RATIO, Columns, column, named_columns
from q2_featsel.stats.effect_size import effect_sizes
from q2_featsel.stats.effects import Abundances, Interval, estimate_effects
from q2_featsel.stats.meta_analysis import random_effects
from q2_featsel.study.covariates import members
from q2_featsel.study.study import Study
from q2_featsel.study.tables import column_blocks, take, with_values


def describe(study: Study) -> Columns:
    """Each feature's prevalence, and the mean and standard deviation of its values on its scale.

    These are for each of the outcome's `described_groups`, and Pearson's correlation with its
    `correlates` follows.
    """
    table, outcome = study.table, study.outcome
    totals = study.scale.divisors(table)
    scale = 1 / np.where(totals > 0, totals, 1)[:, None]
    labels, membership = outcome.described_groups()
    sizes = membership.sum(axis=0)
    counts, means, squares = np.empty((3, table.shape[1], len(sizes)))
    for features in column_blocks(np.diff(table.indptr)):
        block = table[:, features]
        counts[features] = with_values(block, np.ones(block.nnz)).T @ membership
        means[features] = block.T @ (membership * scale) / sizes
        squares[features] = with_values(block, block.data**2).T @ (membership * scale**2)
    deviations = np.sqrt(np.maximum(squares - sizes * means**2, 0) / np.maximum(sizes - 1, 1))

    columns = _prevalences(labels, counts, sizes)
    for code, label in enumerate(labels):
        columns[column("mean", label=label)] = means[:, code]
        columns[column("sd", label=label)] = deviations[:, code]
    for name, values in outcome.correlates().items():
        products, spread = table.T @ (values * scale[:, 0]), deviations[:, 0] * (sizes[0] - 1)
        columns[name] = np.divide(products, spread, np.zeros(len(spread)), where=spread > 0)
    return columns


class StudyEffects:
    """The effects of a study's features, under the names that `details` gives them.

    Each method takes `columns`, positions in the study's table, and gives a value for each.
    """

    def __init__(self, normalised: Normalised, n_jobs: int = 1) -> None:
        study = normalised.study
        self._hypothesis, self._labels = study.hypothesis, study.hypothesis.effect_labels
        table, factors = study.table, normalised.size_factors
        self._abundances = partial(Abundances, table, study.scale, factors, n_jobs=n_jobs)

    def adjusted(self, columns: np.ndarray) -> Columns:
        """The effect size with its direction, and then the fold change and the odds ratio."""
        abundances, design = self._abundances(columns), EffectDesign.build(self._hypothesis)
        overall = effect_sizes(abundances, design).columns(self._hypothesis)
        return overall | self._named(estimate_effects(abundances, design))

    def unadjusted(self, columns: np.ndarray) -> Columns:
        """The fold change and the odds ratio without covariates and cohorts, but with groups."""
        design = EffectDesign.build(self._hypothesis, adjusted=False)
        return self._named(estimate_effects(self._abundances(columns), design), "unadjusted_")

    def by_cohort(self, columns: np.ndarray, given: Study) -> tuple[pd.DataFrame, Columns]:
        """The fold change and odds ratio within each cohort, given the covariates, and pooled.

        The frame has a row for each feature in each cohort. Its prevalences are those of the study
        as `given`, before any correction for depth.
        """
        cohorts, (labels, membership) = given.design.cohorts, given.outcome.described_groups()
        assert cohorts is not None
        present = take(given.table, columns=columns).astype(bool)
        frames, effects = [], []
        for rows in members(cohorts.values):
            design = EffectDesign.build(self._hypothesis, rows)
            effects.append(estimate_effects(self._abundances(columns), design))
            inside = membership[rows]
            frame = {
                "id": given.feature_ids[columns],
                "cohort": cohorts.levels[cohorts.values[rows[0]]],
                "n_samples": len(rows),
                **self._named(effects[-1]),
                **_prevalences(labels, present[rows].T @ inside, inside.sum(axis=0)),
            }
            frames.append(pd.DataFrame(frame))
        pooled: Columns = {}
        for name, each in zip((FOLD_CHANGE, ODDS_RATIO), zip(*effects, strict=True), strict=True):
            pooled |= random_effects(each).columns(name, self._labels)
        return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True), pooled

    def _named(self, effects: tuple[Interval, Interval], prefix: str = "") -> Columns:
        fold_change = effects[0].columns(prefix + FOLD_CHANGE, self._labels)
        return fold_change | effects[1].columns(prefix + ODDS_RATIO, self._labels)


def _prevalences(labels: list[str | None], counts: np.ndarray, sizes: np.ndarray) -> Columns:
    shares = counts / np.where(sizes > 0, sizes, np.nan)
    return named_columns("prevalence", {"": shares}, labels)

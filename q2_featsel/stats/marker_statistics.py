"""What the pages say about the selected features of a study, beyond what a run recorded."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.preprocessing.normalisation import normalise
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.intervals import (
    correlation_intervals,
    difference_intervals,
    rank_correlations,
)
from q2_featsel.stats.summary import StudyEffects, describe
from q2_featsel.study.study import Study

# With more classes than this, each is compared with the reference only.
MOST_CLASSES_PAIRED = 20


@dataclass(frozen=True)
class MarkerStatistics:
    """Descriptions of the markers, with no adjustment unless it is the effects'.

    Attributes
    ----------
    columns : DataFrame
        By id, the columns of `details`.
    values : csc_array of samples by markers
    within_groups : bool
        Whether the effects compare each group's samples with each other.
    trends : ndarray
        Each marker's rank correlation with a number; the second class's mean less the first's;
        or, with several classes, the largest difference between two means.
    largest : DataFrame
        The markers that differ most, by their position `marker`, with `low` and `high` ends. For a
        number it has `correlation`. For classes it has each pair's `reference` and `other`, their
        means and the `difference`.
    """

    columns: pd.DataFrame
    values: sparse.csc_array
    within_groups: bool
    trends: np.ndarray
    largest: pd.DataFrame

    @property
    def strongest_first(self) -> np.ndarray:
        """The markers' positions, by the size of their trends."""
        return _largest_first(self.trends)


def marker_statistics(
    study: Study, ids: pd.Index, n_largest: int, recorded: pd.DataFrame | None
) -> MarkerStatistics:
    """Describe these features of a study.

    Parameters
    ----------
    study : Study
    ids : Index
    n_largest : int
        How many get a bootstrap interval, in each comparison.
    recorded : DataFrame or None
        The details of a run on this study. Without them, the effects are estimated.

    Returns
    -------
    MarkerStatistics
    """
    positions, classes = pd.Index(study.feature_ids).get_indexer(ids), study.outcome.classes
    if recorded is None:
        found = StudyEffects(normalise(study)).adjusted(positions)
    else:
        found = dict(recorded.loc[ids].drop(columns="rank").items())
    found |= {name: each[positions] for name, each in describe(study).items()}
    values = study.scale.described(study.table)[:, positions]

    if ids.empty:
        trends, largest = np.zeros(0), pd.DataFrame()
    elif classes:
        means = np.array([found[f"mean:{label}"] for label in classes])
        trends = means[1] - means[0] if len(classes) == 2 else np.ptp(means, axis=0)
        largest = _largest_differences(study, values, means, n_largest)
    else:
        trends = rank_correlations(values, study.outcome.values)
        top = _largest_first(trends)[:n_largest]
        low, high = correlation_intervals(
            study.design, values[:, top].toarray(), study.outcome.values
        )
        largest = pd.DataFrame(
            {"marker": top, "correlation": trends[top], "low": low, "high": high}
        )
    design = EffectDesign.build(study.outcome, study.design.covariates[:, :0], study.design.units)
    columns = pd.DataFrame(found, ids)
    return MarkerStatistics(columns, values, design.within, trends, largest)


def _largest_first(effects: np.ndarray) -> np.ndarray:
    """Positions in the order of falling size, whatever the sign."""
    return np.argsort(-np.abs(effects), kind="stable")


def _largest_differences(
    study: Study, values: sparse.csc_array, means: np.ndarray, n_largest: int
) -> pd.DataFrame:
    classes = study.outcome.classes
    pairs = list(combinations(range(len(classes)), 2))
    if len(classes) > MOST_CLASSES_PAIRED:
        pairs = pairs[: len(classes) - 1]
    tops = {(a, b): _largest_first(means[b] - means[a])[:n_largest] for a, b in pairs}
    ends = difference_intervals(study.design, values, study.outcome.values, tops)
    return pd.concat(
        pd.DataFrame(
            {"marker": top, "reference": classes[a], "other": classes[b]}
            | {"reference_mean": means[a, top], "other_mean": means[b, top]}
            | {"difference": means[b, top] - means[a, top], "low": low, "high": high}
        )
        for ((a, b), top), (low, high) in zip(tops.items(), ends, strict=True)
    )

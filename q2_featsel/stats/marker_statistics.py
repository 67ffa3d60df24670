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
    """Descriptions of the markers, with no adjustment unless it is the effects'."""

    # By id, the columns of `details`.
    columns: pd.DataFrame
    # Samples by markers.
    values: sparse.csc_array
    # Whether the effects compare each group's samples with each other.
    within_groups: bool
    # Each marker's rank correlation with a number; the second class's mean less the first's; or,
    # with several classes, the largest difference between two means.
    trends: np.ndarray
    # The markers that differ most, by their position `marker`, with `low` and `high` ends. For a
    # number it has `correlation`. For classes it has each pair's `reference` and `other`, their
    # means and the `difference`.
    largest: pd.DataFrame

    @property
    def strongest_first(self) -> np.ndarray:
        """The markers' positions, by the size of their trends."""
        return _largest_first(self.trends)


def marker_statistics(
    study: Study, ids: pd.Index, n_largest: int, recorded: pd.DataFrame | None
) -> MarkerStatistics:
    """Describe these features of a study.

    In each comparison, `n_largest` get a bootstrap interval. `recorded` are the details of a run on
    this study: without them, the effects are estimated.
    """
    positions = pd.Index(study.feature_ids).get_indexer(ids)
    if recorded is None:
        found = StudyEffects(normalise(study)).adjusted(positions)
    else:
        found = dict(recorded.loc[ids].drop(columns="rank").items())
    found |= {name: each[positions] for name, each in describe(study).items()}
    values = study.scale.described(study.table, positions)

    if ids.empty:
        trends, largest = np.zeros(0), pd.DataFrame()
    elif study.outcome.categorical:
        means = np.array([found[f"mean:{label}"] for label in study.outcome.classes])
        trends, largest = _differences(study, values, means, n_largest)
    else:
        trends, largest = _correlations(study, values, n_largest)
    design = EffectDesign.build(study.hypothesis, adjusted=False)
    columns = pd.DataFrame(found, ids)
    return MarkerStatistics(columns, values, design.within, trends, largest)


def _largest_first(effects: np.ndarray) -> np.ndarray:
    """Positions in the order of falling size, whatever the sign."""
    return np.argsort(-np.abs(effects), kind="stable")


def _correlations(
    study: Study, values: sparse.csc_array, n_largest: int
) -> tuple[np.ndarray, pd.DataFrame]:
    trends = rank_correlations(values, study.outcome.values)
    top = _largest_first(trends)[:n_largest]
    low, high = correlation_intervals(study.design, values[:, top].toarray(), study.outcome.values)
    largest = pd.DataFrame({"marker": top, "correlation": trends[top], "low": low, "high": high})
    return trends, largest


def _differences(
    study: Study, values: sparse.csc_array, means: np.ndarray, n_largest: int
) -> tuple[np.ndarray, pd.DataFrame]:
    classes = study.outcome.classes
    pairs = list(combinations(range(len(classes)), 2))
    if len(classes) > MOST_CLASSES_PAIRED:
        pairs = pairs[: len(classes) - 1]
    tops = {(a, b): _largest_first(means[b] - means[a])[:n_largest] for a, b in pairs}
    ends = difference_intervals(study.design, values, study.outcome.values, tops)
    trends = means[1] - means[0] if len(classes) == 2 else np.ptp(means, axis=0)
    return trends, pd.concat(
        pd.DataFrame(
            {"marker": top, "reference": classes[a], "other": classes[b]}
            | {"reference_mean": means[a, top], "other_mean": means[b, top]}
            | {"difference": means[b, top] - means[a, top], "low": low, "high": high}
        )
        for ((a, b), top), (low, high) in zip(tops.items(), ends, strict=True)
    )

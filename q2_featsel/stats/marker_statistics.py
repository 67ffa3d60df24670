"""What the pages say about the selected features of a study, beyond what a run recorded."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse, stats

from q2_featsel.preprocessing.normalisation import normalise
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.intervals import interval, resampled_correlations, resampled_means
from q2_featsel.stats.summary import StudyEffects, describe
from q2_featsel.study.study import Study

# With more classes than this, each is compared with the reference only.
MOST_CLASSES_PAIRED = 20
_FEATURES_AT_ONCE = 200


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
    """Spearman's correlation of each column with the outcome; 0 for a constant column."""
    target, trends = stats.rankdata(study.outcome.values), np.zeros(values.shape[1])
    for start in range(0, len(trends), _FEATURES_AT_ONCE):
        block = slice(start, start + _FEATURES_AT_ONCE)
        ranks = stats.rankdata(values[:, block].toarray(), axis=0)
        spread = ranks.std(axis=0) * len(target)
        np.divide(stats.zscore(target) @ ranks, spread, out=trends[block], where=spread > 0)
    top = _largest_first(trends)[:n_largest]
    ranks = stats.rankdata(values[:, top].toarray(), axis=0)
    low, high = interval(resampled_correlations(study.design, ranks, target), study.design.n_units)
    largest = pd.DataFrame({"marker": top, "correlation": trends[top], "low": low, "high": high})
    return trends, largest


def _differences(
    study: Study, values: sparse.csc_array, means: np.ndarray, n_largest: int
) -> tuple[np.ndarray, pd.DataFrame]:
    classes, codes = study.outcome.classes, study.outcome.values
    pairs = list(combinations(range(len(classes)), 2))
    if len(classes) > MOST_CLASSES_PAIRED:
        pairs = pairs[: len(classes) - 1]
    tops = {(a, b): _largest_first(means[b] - means[a])[:n_largest] for a, b in pairs}
    columns = np.unique(np.concatenate(list(tops.values())))
    resampled = resampled_means(study.design, values[:, columns].toarray(), codes)
    n_units = [len(np.unique(study.design.units[codes == code])) for code in range(len(classes))]
    largest = []
    for (a, b), top in tops.items():
        places = np.searchsorted(columns, top)
        draws = resampled[:, b, places] - resampled[:, a, places]
        low, high = interval(draws, min(n_units[a], n_units[b]))
        rows = {"marker": top, "reference": classes[a], "other": classes[b]}
        rows |= {"reference_mean": means[a, top], "other_mean": means[b, top]}
        rows |= {"difference": means[b, top] - means[a, top], "low": low, "high": high}
        largest.append(pd.DataFrame(rows))
    trends = means[1] - means[0] if len(classes) == 2 else np.ptp(means, axis=0)
    return trends, pd.concat(largest)

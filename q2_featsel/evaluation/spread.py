"""How a shipped model's predictions are spread over new samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from q2_featsel.evaluation.scores import Scores
from q2_featsel.model.families import Family

N_BINS = 20


@dataclass(frozen=True)
class Histogram:
    # For each `group` and bin (`low`, `high`): its `n` samples, stacked from `bottom` to `top`.
    bins: pd.DataFrame
    ends: np.ndarray
    groups: list[str]
    # What the groups are. None if all samples form one.
    grouped_by: str | None


@dataclass(frozen=True)
class Spread:
    median_coverage: float
    # None for fewer than two samples.
    histogram: Histogram | None


def spread_of(family: Family, predicted: pd.DataFrame, scores: Scores | None) -> Spread:
    """Of a `prediction_table`. Its `scores` tell the true classes."""
    known = predicted.dropna(subset="prediction")
    coverage = known["coverage"].median() if len(known) else np.nan
    if len(known) < 2:
        return Spread(coverage, None)
    values = family.one_number(known[family.column_names()].to_numpy(float))
    groups, grouped_by, span = pd.Series("All samples", known.index), None, None
    if family.gives_probabilities:
        groups, grouped_by, span = known["prediction"], "likeliest class", (0, 1)
        if scores is not None:
            observed = scores.predictions.set_index("id")["observed"]
            groups, grouped_by = observed.reindex(known.index).fillna("Not known"), "true class"
    edges = np.histogram_bin_edges(values, N_BINS, span)
    names = list(dict.fromkeys([*family.outcome.classes, *groups]))
    counts = np.array([np.histogram(values[groups == name], edges)[0] for name in names])
    bins = pd.DataFrame(
        {"group": np.repeat(names, N_BINS), "n": counts.ravel(), "top": counts.cumsum(0).ravel()}
        | {"low": np.tile(edges[:-1], len(names)), "high": np.tile(edges[1:], len(names))}
    )
    bins = bins[bins["n"] > 0].assign(bottom=lambda part: part["top"] - part["n"])
    return Spread(coverage, Histogram(bins, edges[[0, -1]], names, grouped_by))

"""How features are spread over groups of samples."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.study.covariates import members, varies_within
from q2_featsel.study.outcomes.numbers import quantile_levels
from q2_featsel.study.study import Study

_N_PERIODS, _N_QUARTERS = 5, 4
# These bound a page's size, whatever the numbers of samples, classes and markers.
_MOST_BOXES, _MOST_POOLED_MARKERS, _MOST_POOLS, MOST_TRACED_MARKERS = 1000, 30, 200, 6
QUANTILES = {"p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}


@dataclass(frozen=True)
class Distributions:
    """Summaries of the first markers, in bands: the classes, or the quarters of a number."""

    # Each sample's.
    bands: np.ndarray
    # `feature` and `group` as positions; `samples`, `present`, `prevalence`, and the `QUANTILES` of
    # the samples that have the feature.
    quantiles: pd.DataFrame
    # Runs of samples from one band, in the order of the outcome; and pools by markers.
    pools: list[np.ndarray]
    pool_means: np.ndarray
    # By subject and class, where subjects change class. It has a column for each marker.
    subject_means: pd.DataFrame | None
    # By band and median time, in successive periods that hold about equally many samples.
    period_medians: pd.DataFrame | None


def distributions(
    study: Study, values: sparse.csc_array, times: np.ndarray | None
) -> Distributions:
    """Summarise how the markers, the columns of `values`, are spread over the samples."""
    outcome, subjects = study.outcome, study.design.units
    bands = outcome.levels(_N_QUARTERS)
    quantiles = _present_quantiles(values[:, : _MOST_BOXES // (bands.max() + 1)], bands)

    # Not sorted by abundance within a band: that would draw a trend into any noise.
    samples = np.lexsort((subjects, outcome.values))
    pool_size = math.ceil(len(samples) / _MOST_POOLS)
    pools = [
        pool
        for rows in members(bands[samples])
        for pool in np.array_split(samples[rows], math.ceil(len(rows) / pool_size))
    ]
    first = values[:, :_MOST_POOLED_MARKERS].toarray()
    pool_means = np.array([first[rows].mean(axis=0) for rows in pools])

    traced, means, medians = pd.DataFrame(first[:, :MOST_TRACED_MARKERS]), None, None
    if outcome.categorical and varies_within(outcome.values, subjects):
        means = traced.groupby([subjects, bands]).mean()
    if times is not None:
        periods = traced.assign(time=times).groupby([bands, quantile_levels(times, _N_PERIODS)])
        medians = periods.median().droplevel(1).set_index("time", append=True)
    return Distributions(bands, quantiles, pools, pool_means, means, medians)


def _present_quantiles(values: sparse.csc_array, codes: np.ndarray) -> pd.DataFrame:
    sizes, cells = np.bincount(codes), values.tocoo()
    shape = values.shape[1], len(sizes)
    feature, group = np.indices(shape).reshape(2, -1)
    boxes = pd.Series(cells.data).groupby(
        np.ravel_multi_index((cells.col, codes[cells.row]), shape)
    )
    found = pd.DataFrame({"feature": feature, "group": group, "samples": sizes[group]})
    found["present"] = boxes.size().reindex(found.index, fill_value=0)
    found["prevalence"] = found["present"] / found["samples"]
    return found.assign(**{name: boxes.quantile(at) for name, at in QUANTILES.items()})

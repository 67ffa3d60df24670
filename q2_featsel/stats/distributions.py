"""How features are spread over groups of samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.study.outcome import quantile_levels

_N_PERIODS = 5
QUANTILES = {"p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}


def present_quantiles(values: sparse.csc_array, codes: np.ndarray) -> pd.DataFrame:
    """Summarise each feature in each group, over the samples that have it.

    Parameters
    ----------
    values : sparse matrix of samples by features
    codes : ndarray of int
        Each sample's group, from 0.

    Returns
    -------
    DataFrame
        `feature` and `group` as positions; `samples`, `present`, `prevalence` and `QUANTILES`.
    """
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


def group_means(values: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """Average each feature over each group of samples.

    Parameters
    ----------
    values : ndarray of samples by features
    groups : sequence of ndarray
        The rows of each.

    Returns
    -------
    ndarray of groups by features
    """
    return np.array([values[rows].mean(axis=0) for rows in groups])


def subject_means(
    values: np.ndarray, subjects: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Average each subject's samples in each class.

    Parameters
    ----------
    values : ndarray of samples by features
    subjects, codes : ndarray of int
        Each sample's subject and class.

    Returns
    -------
    subjects, codes, means : ndarray
        A row for each combination that has a sample.
    """
    means = pd.DataFrame(values).groupby([subjects, codes]).mean()
    subjects, codes = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    return subjects, codes, means.to_numpy()


def running_medians(
    values: np.ndarray, times: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's medians in successive periods, which hold about equally many samples.

    Parameters
    ----------
    values : ndarray of samples by features
    times : ndarray
    codes : ndarray of int
        Each sample's class.

    Returns
    -------
    times, codes, medians : ndarray
        A row for each class in each period, at its median time.
    """
    periods = quantile_levels(times, _N_PERIODS)
    medians = pd.DataFrame(np.c_[times, values]).groupby([codes, periods]).median()
    found = medians.to_numpy()
    return found[:, 0], medians.index.get_level_values(0).to_numpy(), found[:, 1:]

"""How far several selections agree. Each is a column, blank for the features that it lacks."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

FEWEST_FOR_CORRELATION = 3


class PairAgreement(NamedTuple):
    """Two selections' overlap, and the correlation of their orders within it."""

    first: str
    second: str
    n_shared: int
    n_in_either: int
    jaccard: float
    spearman: float


def consensus(ranks: pd.DataFrame) -> pd.DataFrame:
    """Order features by how many selections hold them, then by Borda's count.

    Parameters
    ----------
    ranks : DataFrame
        Each feature's rank in each selection, from 1.

    Returns
    -------
    DataFrame
        `votes`, `score` and `rank`, best first. The count is scaled, so that a long list weighs no
        more than a short one.
    """
    sizes = ranks.count()
    scores = ((sizes - ranks + 1) / sizes).fillna(0).mean(axis=1)
    found = pd.DataFrame({"votes": ranks.count(axis=1), "score": scores}).sort_index()
    found = found.sort_values(["votes", "score"], ascending=False)
    return found.assign(rank=np.arange(1, len(found) + 1))


def overlaps(ranks: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Count the features that exactly each combination of selections holds.

    Parameters
    ----------
    ranks : DataFrame
        Features by selections.

    Returns
    -------
    patterns : ndarray of bool
        Combinations by selections.
    counts : ndarray of int
    """
    return np.unique(ranks.notna().to_numpy(), axis=0, return_counts=True)


def pairwise(weights: pd.DataFrame) -> list[PairAgreement]:
    """Compare every two selections.

    Parameters
    ----------
    weights : DataFrame
        Each feature's importance in each selection. Equal importances are ties.

    Returns
    -------
    list of PairAgreement
    """
    pairs = []
    for names in combinations(weights.columns, 2):
        either = weights[list(names)].dropna(how="all")
        shared = either.dropna()
        ordered = len(shared) >= FEWEST_FOR_CORRELATION and shared.nunique().min() > 1
        jaccard = len(shared) / len(either) if len(either) else np.nan
        spearman = shared.corr("spearman").iloc[0, 1] if ordered else np.nan
        pairs.append(PairAgreement(*names, len(shared), len(either), jaccard, spearman))
    return pairs

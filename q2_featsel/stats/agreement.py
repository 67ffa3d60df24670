"""How far several selections agree."""

from collections.abc import Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Agreement:
    # By feature, best first: how many selections hold it (`votes`), its `score` and its `rank`.
    consensus: pd.DataFrame
    # Features, in that order, by selections. Blank where a selection lacks the feature.
    ranks: pd.DataFrame
    # Each combination of selections, as a row of booleans, and how many features just those hold.
    combinations: np.ndarray
    counts: np.ndarray
    pairs: list[PairAgreement]


def compare_selections(signatures: Mapping[str, pd.DataFrame]) -> Agreement:
    """Each signature has its features' `rank` and `importance`."""
    # An index with a name would be mistaken for a selection that is called the same.
    ranks, weights = (
        pd.DataFrame(
            {name: found[key] for name, found in signatures.items()}, dtype=float
        ).rename_axis(None)
        for key in ("rank", "importance")
    )
    consensus = _consensus(ranks)
    held_by, counts = np.unique(ranks.notna().to_numpy(), axis=0, return_counts=True)
    pairs = [_pair(weights[list(names)]) for names in combinations(weights.columns, 2)]
    return Agreement(consensus, ranks.loc[consensus.index], held_by, counts, pairs)


def _consensus(ranks: pd.DataFrame) -> pd.DataFrame:
    """By votes, then by Borda's count, scaled so that a long list weighs as much as a short one."""
    sizes = ranks.count()
    scores = ((sizes - ranks + 1) / sizes).fillna(0).mean(axis=1)
    found = pd.DataFrame({"votes": ranks.count(axis=1), "score": scores}).sort_index()
    found = found.sort_values(["votes", "score"], ascending=False)
    return found.assign(rank=np.arange(1, len(found) + 1))


def _pair(weights: pd.DataFrame) -> PairAgreement:
    """From two columns of importances, in which equal values are ties."""
    first, second = weights.columns
    either, shared = weights.dropna(how="all"), weights.dropna()
    ordered = len(shared) >= FEWEST_FOR_CORRELATION and shared.nunique().min() > 1
    jaccard = len(shared) / len(either) if len(either) else np.nan
    spearman = shared.corr("spearman").iloc[0, 1] if ordered else np.nan
    return PairAgreement(first, second, len(shared), len(either), jaccard, spearman)

"""A scale for each sample that one blooming feature cannot move, as it moves the total."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.study.tables import dense_logarithms, divide_samples, sample_totals, take

# A reference feature is present in at least this share of the samples.
MIN_PREVALENCE = 0.3
MOST_REFERENCES = 300
# With fewer in the table, or in one sample, the total stands in.
FEWEST_REFERENCES = 10
FEWEST_IN_A_SAMPLE = 3


@dataclass(frozen=True)
class SizeFactors:
    """The central ratio of a sample's common features to their typical values.

    Only the features that are present in a sample count, and no outcome is used. The factors are
    in the table's own units and near the samples' totals, so the quotients read like shares.

    Attributes
    ----------
    features : tuple of str
        The ids of the reference features. With none, each factor is the sample's total.
    typical : tuple of float
        The typical natural logarithm of each one's scaled abundance, where it is present.
    """

    features: tuple[str, ...] = ()
    typical: tuple[float, ...] = ()

    @classmethod
    def fit(cls, table: sparse.csc_array, feature_ids: Sequence[str] | np.ndarray) -> "SizeFactors":
        """Learn the typical values by polishing the table of log shares.

        Parameters
        ----------
        table : csc_array of samples by features
            Counts or shares.
        feature_ids : sequence
            One for each column.

        Returns
        -------
        SizeFactors
        """
        totals = sample_totals(table)
        columns = _commonest(table, totals)
        if len(columns) < FEWEST_REFERENCES:
            return cls()
        logs = _log_shares(table, columns, totals)
        shifts = _midmeans(logs - _midmeans(logs.T), FEWEST_IN_A_SAMPLE)
        typical = _midmeans(logs.T - (shifts - np.median(shifts)))
        return cls(tuple(str(feature_ids[column]) for column in columns), tuple(typical.tolist()))

    def factors(
        self, table: sparse.csc_array, feature_ids: Sequence[str] | np.ndarray
    ) -> np.ndarray:
        """Each sample's size factor, which depends on no other sample of the table.

        Parameters
        ----------
        table : csc_array of samples by features
            Any table: it may lack reference features, and hold others.
        feature_ids : sequence
            One for each column.

        Returns
        -------
        ndarray
            Positive, but for an empty sample.
        """
        totals = sample_totals(table)
        ids = np.asarray(feature_ids)
        # Positions stand in for ids in a table that has none.
        wanted = np.array(self.features, dtype=ids.dtype if ids.dtype.kind in "iu" else object)
        references = pd.Index(wanted).get_indexer(ids)
        columns = np.flatnonzero(references >= 0)
        if not len(columns):
            return totals
        ratios = _log_shares(table, columns, totals) - np.array(self.typical)[references[columns]]
        return totals * np.exp(_midmeans(ratios, FEWEST_IN_A_SAMPLE))

    def transform(
        self, table: sparse.csc_array, feature_ids: Sequence[str] | np.ndarray
    ) -> sparse.csc_array:
        """Divide each sample by its size factor.

        Parameters
        ----------
        table, feature_ids
            As in `factors`.

        Returns
        -------
        csc_array
        """
        return divide_samples(table, self.factors(table, feature_ids))


def _commonest(table: sparse.csc_array, totals: np.ndarray) -> np.ndarray:
    """The most prevalent columns; among equals, the most abundant."""
    present = np.diff(table.indptr)
    columns = np.flatnonzero(present >= max(1, MIN_PREVALENCE * table.shape[0]))
    if len(columns) > MOST_REFERENCES:
        shares = (1 / np.where(totals > 0, totals, 1)) @ table
        columns = columns[np.lexsort((-shares[columns], -present[columns]))[:MOST_REFERENCES]]
    return np.sort(columns)


def _log_shares(table: sparse.csc_array, columns: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return dense_logarithms(divide_samples(take(table, columns=columns), totals))


def _midmeans(rows: np.ndarray, fewest: int = 1) -> np.ndarray:
    """The mean of the middle half of each row's finite values, or 0 if they are too few.

    It is less noisy than the median, and does not tie the middle feature to its typical value.
    """
    ordered, sizes = np.sort(np.ascontiguousarray(rows), axis=1), np.isfinite(rows).sum(axis=1)
    cut, places = (sizes + 1) // 4, np.arange(rows.shape[1])
    middle = (places >= cut[:, None]) & (places < (sizes - cut)[:, None])
    sums = ordered.sum(axis=1, where=middle)
    return np.where(sizes >= fewest, sums / np.maximum(sizes - 2 * cut, 1), 0)

"""What the training samples looked like, to tell whether a new table or sample is comparable."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.model.ridge import ranking
from q2_featsel.model.terms import LEAST_PRESENT
from q2_featsel.study.alignment import match_features
from q2_featsel.study.study import Study
from q2_featsel.study.tables import divide_samples, sample_totals, take, with_values

N_COMMON = 100
# With less of the abundance outside the model, cutting a table down to it changes little.
LEAST_OUTSIDE = 0.02
# A table must have this share of the features that training leads one to expect in its samples.
# The share is halved for a table of FEW_SAMPLES, where chance plays a larger part.
LEAST_FOUND, FEW_SAMPLES = 0.5, 4
# A table that has only training features may have been cut down, so it must have this share, with
# features weighted by their abundance.
LEAST_FOUND_IN_A_SUBSET = 0.75
# Where fewer detections than this are expected, their absence proves nothing.
LEAST_EXPECTED = 10
# The training samples' usual range ends at these quantiles, and is then widened.
_TAILS = (0.01, 0.99)
LESS_SIMILAR, OTHER_RICHNESS = 0.7, 2.0

OTHER_IDS = (
    "Make it with the same reference database, kind of ids and taxonomic rank as the training "
    "table, from the same kind of sample."
)
WHOLE_TABLE = (
    "Abundances are shares of each sample's total, so in a table that was cut down they mean "
    "something else. Give the whole table; the model picks out its own features."
)


@dataclass(frozen=True)
class CommonFeature:
    """Each list has a value for each class, or for each third of a numeric outcome."""

    id: str | int
    prevalence: list[float]
    mean_share: list[float]


@dataclass(frozen=True)
class Reference:
    """The commonest training features, and the ranges in which training samples lay."""

    common: list[CommonFeature]
    # Whether the features outside the model hold enough to matter for a sample's total.
    needs_whole_table: bool
    least_similarity: float
    usual_richness: list[float]

    @classmethod
    def fit(cls, study: Study, model_columns: np.ndarray) -> "Reference":
        table, totals = study.table, study.totals
        per_total = 1 / np.where(totals > 0, totals, np.inf)
        means = table.T @ per_total / len(totals)
        commonness = means * np.diff(table.indptr)
        outside = commonness.copy()
        outside[model_columns] = 0
        columns = np.union1d(*(largest(each, N_COMMON) for each in (commonness, outside)))
        part = take(table, columns=columns)
        part = with_values(part, part.data * per_total[part.indices])
        # The mean over one or two samples that have a feature would give their values away.
        n_present = with_values(part, np.ones(part.nnz)).T @ _in_level(study)
        shares = np.where(n_present >= LEAST_PRESENT, by_level(part, study), 0)
        rows = zip(
            study.feature_ids[columns].tolist(), prevalences(part, study), shares, strict=True
        )
        common = [CommonFeature(name, seen, _rounded(share)) for name, seen, share in rows]
        similarity = _similarity(common, part)
        return cls(
            common,
            bool(np.delete(means, model_columns).sum() > LEAST_OUTSIDE),
            round(LESS_SIMILAR * float(np.quantile(similarity, _TAILS[0])), 3),
            _rounded(np.quantile(_richness(table), _TAILS) * [1 / OTHER_RICHNESS, OTHER_RICHNESS]),
        )

    def unlike(self, table: sparse.csc_array, feature_ids: np.ndarray) -> dict[str, np.ndarray]:
        """For each way of being unlike the training samples, which samples are."""
        ids = np.array([each.id for each in self.common], dtype=object)
        shares = divide_samples(match_features(table, feature_ids, ids), sample_totals(table))
        richness, similarity = _richness(table), _similarity(self.common, shares)
        return {
            "Another community": similarity < self.least_similarity,
            "Far fewer features": richness < self.usual_richness[0],
            "Far more features": richness > self.usual_richness[1],
        }

    def lacking(self, feature_ids: np.ndarray, n_samples: int, but: Iterable[object] = ()) -> str:
        """The evidence that a table lacks the common features outside `but`, or no text."""
        excluded = set(but)
        common = [each for each in self.common if each.id not in excluded]
        found = is_among([each.id for each in common], feature_ids)
        if not too_few(found, [each.prevalence for each in common], n_samples):
            return ""
        absent = [each for each, seen in zip(common, found, strict=True) if not seen]
        absent.sort(key=lambda each: -sum(each.mean_share))
        return (
            f"it lacks {len(absent):,} of {len(common):,} features that were common in training, "
            f"such as {quote_some((each.id for each in absent[:2]), 2)}"
        )


def too_few(
    found: np.ndarray,
    prevalence: Sequence[Sequence[float]],
    n_samples: int,
    weights: np.ndarray | float = 1.0,
    least: float = LEAST_FOUND,
) -> bool:
    """Whether a table has too few of some features, whichever class its samples are from.

    A table need not list what its samples lack, so each feature counts by its chance to be seen.
    """
    if not len(found):
        return False
    by_level = np.transpose(prevalence)
    expected = (1 - (1 - by_level) ** n_samples) * weights
    least *= n_samples / (n_samples + FEW_SAMPLES)
    enough_expected = n_samples * by_level.sum(axis=1) >= LEAST_EXPECTED
    return bool((enough_expected & (expected @ found < least * expected.sum(axis=1))).all())


def check_comparable(train: Study, table: sparse.csc_array, feature_ids: np.ndarray) -> None:
    """Refuse a test table with other ids than the training study's, or one that was cut down."""
    reference = Reference.fit(train, np.empty(0, np.int64))
    # A feature that is listed, but zero in every sample, counts as lacking.
    feature_ids = feature_ids[np.diff(table.indptr) > 0]
    known = is_among(feature_ids, train.feature_ids[np.diff(train.table.indptr) > 0])
    evidence = reference.lacking(feature_ids, table.shape[0])
    if known.all() and not evidence:
        evidence = _lacks_abundance(train, feature_ids, table.shape[0])
    if evidence:
        if known.mean() > 0.9:
            raise InputError(f"The test table looks cut down: {evidence}. {WHOLE_TABLE}")
        raise InputError(
            f"The test table shares too little with the training table: {evidence}, and has "
            f"{quote_some(feature_ids[:2])}. {OTHER_IDS}"
        )


def _lacks_abundance(train: Study, feature_ids: np.ndarray, n_samples: int) -> str:
    """A large signature can hold most of the common features, and yet little of a sample."""
    columns = np.flatnonzero(np.diff(train.table.indptr) >= LEAST_PRESENT)
    part = divide_samples(take(train.table, columns=columns), train.totals)
    found, shares = is_among(train.feature_ids[columns], feature_ids), by_level(part, train)
    if not too_few(found, prevalences(part, train), n_samples, shares.T, LEAST_FOUND_IN_A_SUBSET):
        return ""
    lost = part[:, np.flatnonzero(~found)].sum() / part.shape[0]
    return f"it lacks features that made up {lost:.0%} of a training sample"


def is_among(
    ids: Sequence[object] | np.ndarray, others: Sequence[object] | np.ndarray
) -> np.ndarray:
    return pd.Index(ids, dtype=object).isin(others)


def largest(values: np.ndarray, most: int) -> np.ndarray:
    """The positions of the largest positive values, largest first."""
    values = values.astype(np.float32)
    least = np.partition(values, -most)[-most] if 0 < most < len(values) else 0
    candidates = np.flatnonzero((values >= least) & (values > 0))
    return candidates[ranking(values[candidates])[:most]]


def by_level(columns: sparse.csc_array, study: Study) -> np.ndarray:
    """Each column's mean in each class that has samples, or in each third of a number."""
    in_level = _in_level(study)
    return columns.T @ (in_level / in_level.sum(axis=0))


def _in_level(study: Study) -> np.ndarray:
    levels = study.outcome.levels(3)
    return levels[:, None] == np.unique(levels)


def prevalences(columns: sparse.csc_array, study: Study) -> list[list[float]]:
    return by_level(with_values(columns, np.ones(columns.nnz)), study).round(3).tolist()


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.3g}") for value in values.tolist()]


def _richness(table: sparse.csc_array) -> np.ndarray:
    return np.bincount(table.indices, minlength=table.shape[0])


def _similarity(common: Sequence[CommonFeature], shares: sparse.csc_array) -> np.ndarray:
    """Bhattacharyya's coefficient between each sample and the nearest class's mean."""
    if not common:
        return np.zeros(shares.shape[0])
    roots = with_values(shares, np.sqrt(shares.data))
    return (roots @ np.sqrt([each.mean_share for each in common])).max(axis=1)

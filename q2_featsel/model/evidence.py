"""The training features' terms, and how large a weight each may get: its prior variance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.model.ridge import TrainingSet
from q2_featsel.model.terms import LEAST_PRESENT, Ramps, usual_spread
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.preprocessing.prevalence import common_columns
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.runtime import checkpoint
from q2_featsel.study.study import Study
from q2_featsel.study.tables import column_blocks, constant_features, take, with_values

# The variance of a true effect, in the outcome's standard deviations for each unit of a term.
EFFECT_VARIANCE = 1.2
# Below 1, so that a few strong features leave room for the many weak ones.
TEMPERING = 0.75


@dataclass(frozen=True)
class TrainingTerms:
    """A training table on the model's scale."""

    abundance: Abundance
    values: sparse.csc_array
    offset: np.ndarray | None
    eligible: np.ndarray
    ramped: bool

    @classmethod
    def fit(
        cls, study: Study, settings: PreparationSettings, n_wanted: int | None
    ) -> "TrainingTerms":
        ramped, table = settings.abundance == "auto", study.table
        abundance = Abundance.fit(table, "relative" if ramped else settings.abundance)
        values, offset = abundance.transform(table)
        varies = ~constant_features(values)
        filters = settings.min_prevalence, settings.min_abundance
        # Rarer features are taken only to fill a panel.
        for least in (LEAST_PRESENT, 1):
            common = common_columns(table, *filters, least)
            eligible = common[varies[common]]
            if len(eligible) >= (n_wanted or 1):
                break
        return cls(abundance, values, offset, eligible, ramped)

    def _sparse(self, columns: np.ndarray) -> tuple[Ramps | None, sparse.csc_array]:
        values = take(self.values, columns=columns)
        ramps = Ramps.fit(values) if self.ramped else None
        return ramps, ramps.transform(values) if ramps else values

    def dense(self, columns: np.ndarray) -> tuple[Ramps | None, np.ndarray]:
        ramps, terms = self._sparse(columns)
        dense = terms.toarray()
        return ramps, dense if self.offset is None else dense - self.offset[:, None]

    def variances(self, columns: np.ndarray, sets: Sequence[TrainingSet]) -> np.ndarray:
        """Training sets by `columns`: a power of log(1 + Bayes factor), times the term's spread.

        The Bayes factor is that of a normal prior on the term's effect, from its z statistic.
        A rare feature therefore needs more evidence. Classes are averaged.
        """
        sizes = np.diff(self.values.indptr)[columns]
        variances = np.empty((len(sets), len(columns)), np.float32)
        for block in column_blocks(sizes):
            checkpoint()
            terms = self._sparse(columns[block])[1]
            both = terms.T, with_values(terms, terms.data**2).T
            spread = usual_spread(sizes[block] / self.values.shape[0])
            for row, each in zip(variances, sets, strict=True):
                n_samples = each.weights.sum()
                z_squared = n_samples * _squared_correlations(*both, self.offset, each)
                signal = (n_samples * EFFECT_VARIANCE * spread**2)[:, None]
                log_factors = (z_squared * signal / (1 + signal) - np.log1p(signal)) / 2
                row[block] = spread * (np.logaddexp(0, log_factors) ** TEMPERING).mean(axis=1)
        return variances


def _squared_correlations(
    terms: sparse.csr_array, squares: sparse.csr_array, offset: np.ndarray | None, of: TrainingSet
) -> np.ndarray:
    """Features by targets, from features by samples.

    The usual variance of a product flatters a feature that a few samples of a small class have.
    The sandwich variance cannot tell such a class's perfect marker from luck. This takes their
    geometric mean.
    """
    weights, n_targets = of.weights, of.targets.shape[1]
    # Each term's moments under the samples' weights, and under those times each squared target.
    masses = weights[:, None] * np.column_stack([np.ones(len(weights)), of.targets**2])
    factors = np.hstack([weights[:, None] * of.targets, masses])
    first, second, totals = terms @ factors, squares @ masses, masses.sum(axis=0)
    if offset is not None:
        first -= offset @ factors
        second += offset**2 @ masses - 2 * (terms @ (masses * offset[:, None]))
    products, sums = first[:, :n_targets], first[:, n_targets:]
    means = sums[:, :1] / totals[0]
    centred = second - 2 * means * sums + means**2 * totals
    centred *= centred > 1e-12 * second
    scale = np.sqrt(centred[:, :1] * totals[1:] * centred[:, 1:] * totals[0])
    return products**2 / np.where(scale > 0, scale, np.inf)

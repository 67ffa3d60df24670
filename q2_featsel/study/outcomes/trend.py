"""What the outcomes whose values have an order share."""

import numpy as np
from scipy import special, stats

from q2_featsel.study.outcomes.base import Outcome, Self


class Trend(Outcome):
    """A feature has one effect: how it changes as the values rise."""

    categorical, balanced_variance = False, 1.0

    def tested_terms(self) -> np.ndarray:
        """The normal scores of the ranks."""
        return special.ndtri(unit_ranks(self.values))[:, None]

    def tested_signs(self) -> np.ndarray:
        return np.eye(1)

    def nameless(self: Self) -> Self:
        return self

    def effect_terms(self) -> np.ndarray:
        """In standard deviations."""
        return self._standardised()[:, None]

    def effect_labels(self) -> list[str | None]:
        return [None]

    def ranked(self, terms: np.ndarray) -> np.ndarray:
        return stats.rankdata(terms, axis=0) / len(terms)

    def upper_sides(self, terms: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        """The half of the samples that lie furthest above their baselines."""
        return stats.rankdata((terms - baselines).round(10), axis=0) > (len(terms) + 1) / 2

    def side_columns(self, slopes: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def exposure(self) -> np.ndarray:
        return self.effect_terms()

    def described_groups(self) -> tuple[list[str | None], np.ndarray]:
        return [None], np.ones((len(self.values), 1))

    def correlates(self) -> dict[str, np.ndarray]:
        return {"correlation": self._standardised()}

    def _standardised(self) -> np.ndarray:
        deviation = self.values.std(ddof=1) if np.ptp(self.values) else 1
        return (self.values - self.values.mean()) / deviation


def unit_ranks(values: np.ndarray) -> np.ndarray:
    return (stats.rankdata(values) - 0.5) / len(values)

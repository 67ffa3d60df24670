"""Random-effects summaries of effects that were estimated in several cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from q2_featsel.stats.effect_names import Columns, named_columns
from q2_featsel.stats.effects import Interval
from q2_featsel.stats.metrics import Z_95

_HALVINGS = 60


@dataclass(frozen=True)
class MetaAnalysis:
    """Arrays of features by effects; NaN where fewer than two cohorts give an interval."""

    pooled: Interval
    # The variance of the true effect between cohorts.
    tau2: np.ndarray
    # The share of the estimates' variation that is beyond chance, from Cochran's Q; and Q's p.
    i2: np.ndarray
    heterogeneity_p: np.ndarray

    def columns(self, effect: str, labels: Sequence[str | None]) -> Columns:
        """Name the results as `details` does."""
        parts = {"tau2": self.tau2, "i2": self.i2, "heterogeneity_p": self.heterogeneity_p}
        pooled = self.pooled.columns(f"pooled_{effect}", labels)
        return pooled | named_columns(effect, parts, labels)


def random_effects(cohorts: Sequence[Interval]) -> MetaAnalysis:
    """Pool the cohorts' effects, with Paule and Mandel's (1982) estimate of their variance.

    The interval is the wider of the usual one and Hartung and Knapp's: the first is too narrow
    for few cohorts that differ, and the second for cohorts that happen to agree.

    A margin over 1.96 stands for the standard error, so that one estimated from few samples earns
    no large weight by luck.
    """
    variances = (np.array([each.margin for each in cohorts]) / Z_95) ** 2
    usable = variances > 0
    estimates = np.where(usable, [each.estimate for each in cohorts], 0)
    variances = np.where(usable, variances, np.inf)
    freedom = np.where(usable.sum(axis=0) > 1, usable.sum(axis=0) - 1, np.nan)

    def pool(tau2: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weighted mean, its variance, and Q."""
        weights = 1 / (variances + tau2)
        variance = 1 / np.where(freedom > 0, weights.sum(axis=0), np.nan)
        mean = (weights * estimates).sum(axis=0) * variance
        return mean, variance, (weights * (estimates - mean) ** 2).sum(axis=0)

    # Q falls as tau2 rises, and is at most its degrees of freedom at `high`.
    tau2, high = freedom * 0, (estimates**2).sum(axis=0) / freedom
    cochran = pool(tau2)[2]
    for _ in range(_HALVINGS):
        middle = (tau2 + high) / 2
        above = pool(middle)[2] > freedom
        tau2, high = np.where(above, middle, tau2), np.where(above, high, middle)

    mean, variance, q = pool(tau2)
    factor = np.maximum(Z_95, special.stdtrit(freedom, 0.975) * np.sqrt(q / freedom))
    return MetaAnalysis(
        Interval(mean, factor * np.sqrt(variance)),
        tau2,
        1 - freedom / np.maximum(cochran, freedom),
        special.chdtrc(freedom, cochran),
    )

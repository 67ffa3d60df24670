"""What held-out probabilities are worth in a clinic: calibration, precision and sensitivity."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from q2_featsel.stats.metrics import Z_95, Contributions, mean_interval, wilson_interval

_MOST_BINS, _SAMPLES_PER_BIN = 10, 15
_RECALLS = np.linspace(0, 1, 101)
_SUREST = 1e-6


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval, where it has one."""

    score: float
    low: float = np.nan
    high: float = np.nan


def brier_score(observed: np.ndarray, probabilities: np.ndarray, units: np.ndarray) -> Estimate:
    """Half the squared error over all classes, which for two is that of either: 0 is perfect."""
    truth = observed[:, None] == np.arange(probabilities.shape[1])
    errors = ((probabilities - truth) ** 2).sum(axis=1) / 2
    low, high = mean_interval(Contributions(errors, np.ones(len(errors))), units)
    return Estimate(float(errors.mean()), max(low, 0.0), high)


def proportion(hits: np.ndarray, units: np.ndarray) -> Estimate:
    """With Wilson's interval, for as many trials as there are units."""
    if not len(hits):
        return Estimate(np.nan)
    share = float(hits.mean())
    return Estimate(share, *wilson_interval(share, len(np.unique(units))))


def _logistic_fit(terms: np.ndarray, is_case: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unpenalised, by Newton's method: the coefficients, and each sample's influence on them."""
    fit = np.zeros(terms.shape[1])
    for _ in range(100):
        chance = special.expit(terms @ fit)
        inverse = np.linalg.pinv((terms.T * (chance * (1 - chance))) @ terms)
        influence = terms @ inverse * (is_case - chance)[:, None]
        step = influence.sum(axis=0)
        fit += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return fit, influence


def calibration_slope(
    is_case: np.ndarray, probabilities: np.ndarray, units: np.ndarray
) -> Estimate:
    """The slope of a logistic regression on the predicted log odds. Under 1 is overconfident."""
    odds = special.logit(np.clip(probabilities, _SUREST, 1 - _SUREST))
    cases, others = odds[is_case], odds[~is_case]
    if (
        not (len(cases) and len(others))
        or cases.min() >= others.max()
        or cases.max() <= others.min()
    ):
        return Estimate(np.nan)  # No finite slope fits classes that do not overlap.
    fit, influence = _logistic_fit(
        np.column_stack([np.ones(len(odds)), odds - odds.mean()]), is_case
    )
    # A sandwich estimate: a unit's samples, and their repeats, count together.
    reach = Z_95 * np.linalg.norm(np.bincount(units, influence[:, 1]))
    return Estimate(float(fit[1]), float(fit[1] - reach), float(fit[1] + reach))


def calibration_bins(
    is_case: np.ndarray, probabilities: np.ndarray, units: np.ndarray
) -> list[tuple[float, Estimate, int]]:
    """For bins of equal size: the mean probability, the share of cases, and the units."""
    n_bins = int(np.clip(len(np.unique(units)) // _SAMPLES_PER_BIN, 2, _MOST_BINS))
    edges = np.quantile(probabilities, np.arange(1, n_bins) / n_bins)
    bins = np.searchsorted(edges, probabilities)
    return [
        (
            float(probabilities[inside].mean()),
            proportion(is_case[inside], units[inside]),
            len(np.unique(units[inside])),
        )
        for inside in (bins == each for each in np.unique(bins))
    ]


def precision_recall(is_case: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """Rows of recall and the precision at which it is first reached; and the average precision."""
    codes = np.unique(-values, return_inverse=True)[1]
    found = np.bincount(codes, is_case)
    recall, precision = found.cumsum() / is_case.sum(), found.cumsum() / np.bincount(codes).cumsum()
    reached = np.searchsorted(recall, np.maximum(_RECALLS - 1e-12, 1e-12))
    return np.column_stack([_RECALLS, precision[reached]]), float(found @ precision / found.sum())

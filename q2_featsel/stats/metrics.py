"""AUC and R² as sums over held-out samples, their intervals, and the stability of selections."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from q2_featsel.study.covariates import members

LEVEL = 0.95
# `Contributions` credit each sample with half of its pairs. DeLong's variance needs the whole.
PAIRS = 4.0
Z_95 = float(special.ndtri((1 + LEVEL) / 2))
_RATE_SUMS = np.linspace(0, 2, 101)


@dataclass(frozen=True)
class Contributions:
    """Each held-out sample's part in a score, which is `earned.sum() / possible.sum()`."""

    earned: np.ndarray
    possible: np.ndarray

    @classmethod
    def joined(cls, folds: Sequence["Contributions"]) -> "Contributions":
        return cls(*np.hstack([[each.earned, each.possible] for each in folds]))

    def __sub__(self, other: "Contributions") -> "Contributions":
        """The paired difference from another model's score on the same samples."""
        return Contributions(self.earned - other.earned, self.possible)

    @property
    def weight(self) -> float:
        return float(self.possible.sum())

    @property
    def score(self) -> float:
        """NaN where the samples allow no comparison."""
        return float(self.earned.sum()) / self.weight if self.weight else np.nan


def scored_classes(n_classes: int) -> range:
    """Two classes need one column of predictions; more need one each."""
    return range(1 if n_classes == 2 else 0, n_classes)


def _contrasts(is_case: np.ndarray, strata: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The cases and the others, in each stratum that has both."""
    for rows in members(strata):
        cases, others = rows[is_case[rows]], rows[~is_case[rows]]
        if len(cases) and len(others):
            yield cases, others


def _beaten(values: np.ndarray, rivals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many rivals each value is above: without the ties, and with them."""
    rivals = np.sort(rivals)
    return np.searchsorted(rivals, values, "left"), np.searchsorted(rivals, values, "right")


def auc_contributions(
    observed: np.ndarray, predicted: np.ndarray, n_classes: int, strata: np.ndarray
) -> Contributions:
    """The mean AUC of each class against the rest, from pairs within a stratum only.

    A pair weighs one over its stratum's size (van Elteren), shared between its two samples.
    """
    by_class = []
    for code, values in zip(scored_classes(n_classes), predicted.T, strict=True):
        earned, possible = parts = np.zeros((2, len(observed)))
        for cases, others in _contrasts(observed == code, strata):
            size = len(cases) + len(others)
            for rows, rivals, sign in [(cases, others, 1), (others, cases, -1)]:
                earned[rows] = np.add(*_beaten(sign * values[rows], sign * values[rivals])) / 2
                earned[rows] /= size
                possible[rows] = len(rivals) / size
        if possible.any():
            by_class.append(parts / possible.sum())
    return Contributions(*(np.mean(by_class, axis=0) if by_class else np.zeros((2, len(observed)))))


def r2_contributions(
    observed: np.ndarray, predicted: np.ndarray, reference: np.ndarray
) -> Contributions:
    """The share of a reference prediction's squared error that is removed, so chance is 0."""
    possible = (observed - reference) ** 2
    return Contributions(possible - (observed - predicted) ** 2, possible)


def roc_curve(is_case: np.ndarray, values: np.ndarray, strata: np.ndarray) -> np.ndarray | None:
    """False and true positive rates, as two rows, averaged over strata as the AUC is.

    Curves are matched by the sum of both rates, which keeps their area and keeps chance on the
    diagonal. Matched by false positives, small folds would promise many cases at none.
    """
    curves, weights = [], []
    for cases, others in _contrasts(is_case, strata):
        cuts = np.append(-np.inf, np.unique(-values[np.concatenate([cases, others])]))
        rates = [_beaten(cuts, -values[rows])[1] / len(rows) for rows in (others, cases)]
        curves.append([np.interp(_RATE_SUMS, rates[0] + rates[1], rate) for rate in rates])
        weights.append(len(cases) * len(others) / (len(cases) + len(others)))
    return np.average(curves, axis=0, weights=weights) if curves else None


def _variance(parts: Contributions, units: np.ndarray) -> tuple[float, float]:
    """The score's variance between draws of whole units, and Student's t for an interval.

    A unit's samples count together, and so do a sample's predictions in all repeats.
    """
    units = np.unique(units, return_inverse=True)[1]
    influence = np.bincount(units, parts.earned - parts.score * parts.possible) / parts.weight
    freedom = max(1, len(influence) - 1)
    variance = float(influence @ influence) * len(influence) / freedom
    return variance, special.stdtrit(freedom, (1 + LEVEL) / 2)


def auc_interval(
    parts: Contributions, units: np.ndarray, observed: np.ndarray, inflation: float
) -> tuple[float, float]:
    """Wilson's interval, for as many trials as would give the AUC its variance."""
    score, (variance, t) = parts.score, _variance(parts, units)
    variance *= PAIRS
    # With every pair right, or tied, the variance is zero, so the number of trials needs a limit.
    trials = _most_trials(units, observed)
    if variance > 1e-15:
        trials = min(trials, score * (1 - score) / variance)
    return wilson_interval(score, trials / inflation, t)


def _most_trials(units: np.ndarray, observed: np.ndarray) -> float:
    """What an AUC can be worth as a proportion: twice the harmonic mean of the classes' units."""
    sizes = np.array([len(np.unique(units[rows])) for rows in members(observed)])
    return float(2 * len(sizes) / (1 / sizes).sum())


def auc_gain_interval(
    gain: Contributions,
    units: np.ndarray,
    observed: np.ndarray,
    of_pairs: float,
    inflation: float,
) -> tuple[float, float]:
    """A score interval for the difference between two models' AUCs on the same samples.

    DeLong's variance counts that of single pairs, `of_pairs`, once for each of their two samples.
    Between similar models that is much of the whole, so one count is taken away.

    Two models that order nearly all samples alike show almost no variance, even where more samples
    would tell them apart. So, as in Wilson's interval, each end is judged by its own variance: a
    difference that is larger in size by d takes a further share d of trials to change their result,
    which adds d / trials.
    """
    delong, t = _variance(gain, units)
    variance = inflation * max(PAIRS * delong - of_pairs, of_pairs)
    growth = t**2 / _most_trials(units, observed)

    def end(score: float) -> float:
        """The highest x with (x - score)² <= t² variance + growth max(0, x - |score|)."""
        reach = t * np.sqrt(variance)
        if (square := reach**2 + growth * (score - abs(score)) + growth**2 / 4) >= 0:
            reach = max(reach, growth / 2 + np.sqrt(square))
        return min(1.0, float(score + reach))

    return -end(-gain.score), end(gain.score)


def pair_variance(
    observed: np.ndarray, first: np.ndarray, second: np.ndarray, n_classes: int
) -> float:
    """The variance that one fold's difference in AUC would have if its pairs were independent."""
    variances = []
    for code, ours, theirs in zip(scored_classes(n_classes), first.T, second.T, strict=True):
        for cases, others in _contrasts(observed == code, np.zeros(len(observed), int)):
            n_pairs, everyone = len(cases) * len(others), slice(None)
            squares = [_reordered(ours[rows], theirs[rows]) for rows in (everyone, cases, others)]
            wins = [np.sum(_beaten(each[cases], each[others])) / 2 for each in (ours, theirs)]
            mean_square = (squares[0] - squares[1] - squares[2]) / n_pairs
            variances.append((mean_square - ((wins[0] - wins[1]) / n_pairs) ** 2) / n_pairs)
    return max(0.0, sum(variances)) / max(1, len(variances)) ** 2


def _reordered(first: np.ndarray, second: np.ndarray) -> float:
    """Pairs that two scores order differently; one that only one of them ties counts a quarter.

    Kendall's tau gives this without a look at every pair.
    """
    ties = (np.unique(each, return_counts=True)[1] for each in (first, second))
    untied = [(len(first) ** 2 - float(counts @ counts)) / 2 for counts in ties]
    tau = stats.kendalltau(first, second).statistic if all(untied) else 0.0
    return float(sum(untied) - 2 * tau * np.sqrt(untied[0] * untied[1])) / 4


def wilson_interval(share: float, trials: float, t: float = Z_95) -> tuple[float, float]:
    shrinkage = t**2 / trials
    reach = np.sqrt(max(0, shrinkage * share * (1 - share)) + shrinkage**2 / 4)
    low, high = (share + shrinkage / 2 + np.array([-reach, reach])) / (1 + shrinkage)
    return max(0.0, float(low)), min(1.0, float(high))


def mean_interval(
    parts: Contributions, units: np.ndarray, inflation: float = 1.0
) -> tuple[float, float]:
    """Symmetric about the score, which may be a paired difference."""
    variance, t = _variance(parts, units)
    reach = t * np.sqrt(inflation * variance)
    return float(parts.score - reach), float(parts.score + reach)


def standard_error(parts: Contributions, units: np.ndarray, inflation: float = 1.0) -> float:
    return float(np.sqrt(inflation * _variance(parts, units)[0]))


def r2_interval(parts: Contributions, units: np.ndarray, inflation: float) -> tuple[float, float]:
    """Symmetric in the logarithm of the error that is left, so it never passes 1."""
    left, (variance, t) = max(1 - parts.score, 1e-12), _variance(parts, units)
    factor = np.exp(t * np.sqrt(inflation * variance) / left)
    return float(1 - left * factor), float(1 - left / factor)


def nogueira_index(selections: Sequence[Collection[object]], n_features: int) -> float:
    """1 for equal selections and about 0 for random ones; NaN if all are empty or full.

    Nogueira, Sechidis and Brown 2018, Journal of Machine Learning Research 18(174).
    """
    picks = [feature for selection in selections for feature in selection]
    n_selections = len(selections)
    if n_selections < 2 or not 0 < len(picks) < n_selections * n_features:
        return np.nan
    shares = np.unique(np.array(picks), return_counts=True)[1] / n_selections
    variance = n_selections / (n_selections - 1) * (shares * (1 - shares)).sum() / n_features
    chance = len(picks) / n_selections / n_features
    return float(1 - variance / (chance * (1 - chance)))

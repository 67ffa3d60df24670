"""Selection by bootstrap frequency, calibrated against shuffled outcomes.

NPFS and the lasso ensembles differ only in how one bootstrap picks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from q2_featsel import limits
from q2_featsel.errors import InputError
from q2_featsel.runtime import map_threads, progress, random_stream
from q2_featsel.selectors.base import Problem, Selection
from q2_featsel.selectors.record import Curves, FrequencyCurve, GlobalTest
from q2_featsel.stats.permutations import N_REPLICAS, permuted_outcomes
from q2_featsel.stats.resampling import bootstrap_weights

# (weights, sources, k, tie seed) -> the features and outcomes of the k best pairs, in order.
Pick = Callable[[np.ndarray, np.ndarray, int, int], tuple[np.ndarray, np.ndarray]]

FIRST_PICKS = 15
# Shared among 20 outcomes, the picks never cover a small table as k / p would have it.
_HIGHEST_CHANCE = 0.75
_NEARLY_ALL = 0.95
_CURVE_LENGTH = 200


@dataclass(frozen=True)
class _Tally:
    """How often each feature was among the first `picks`, for each outcome."""

    picks: int
    real: np.ndarray
    # The sum of a feature's places in the bootstraps that picked it.
    places: np.ndarray
    # For each replica, its non-zero counts, largest first.
    replicas: list[np.ndarray]

    def ranking(self) -> np.ndarray:
        picked = np.flatnonzero(self.real)
        return picked[np.lexsort((self.places[picked], -self.real[picked]))]


class _Bootstraps:
    """The same bootstraps and replicas, for any number of picks."""

    def __init__(self, problem: Problem, pick: Pick, size: int, with_replicas: bool) -> None:
        self.problem, self.pick, self.size = problem, pick, size
        self.sources = np.arange(problem.values.shape[0])[None]
        if with_replicas:
            rng = random_stream(problem.seed, "replicas")
            replicas = permuted_outcomes(problem.design, problem.outcome, rng)
            self.sources = np.vstack([self.sources, replicas])
        self.depth = 0

    def draw(self, picks: int) -> None:
        def run(index: int) -> np.ndarray:
            rng = random_stream(self.problem.seed, "bootstrap", index)
            weights = bootstrap_weights(self.problem.design, rng)
            features, outcomes = self.pick(weights, self.sources, picks, int(rng.integers(2**62)))
            return np.array([features, outcomes, np.arange(len(features))], dtype=np.int64)

        progress(f"Drawing {self.size:,} bootstraps")
        drawn = map_threads(run, range(self.size), self.problem.n_jobs, "Bootstraps")
        self.drawn, self.depth = np.hstack(drawn), picks

    def tally(self, picks: int) -> _Tally:
        if picks > self.depth:
            self.draw(picks)
        features, outcomes, places = self.drawn[:, self.drawn[2] < picks]
        real, n_features = outcomes == 0, self.problem.values.shape[1]
        return _Tally(
            picks,
            np.bincount(features[real], minlength=n_features),
            np.bincount(features[real], places[real], minlength=n_features),
            [
                -np.sort(-np.unique(features[outcomes == replica], return_counts=True)[1])
                for replica in range(1, len(self.sources))
            ],
        )


@dataclass(frozen=True)
class _Rule:
    n_bootstraps: int
    alpha: float
    bias: float
    fdr: float

    def p_values(self, tally: _Tally) -> np.ndarray:
        """For each possible count, the chance of as many under picks made at random."""
        chance = min(tally.picks / len(tally.real), _HIGHEST_CHANCE if tally.replicas else 1)
        counts = np.arange(self.n_bootstraps + 1)
        return special.bdtrc(counts - 1, self.n_bootstraps, min(1, chance + self.bias))

    def q_values(self, tally: _Tally) -> np.ndarray:
        """For each possible count, the lowest estimated false discovery rate that keeps it."""

        def at_least(counts: np.ndarray) -> np.ndarray:
            return np.bincount(counts, minlength=self.n_bootstraps + 1)[::-1].cumsum()[::-1]

        false = (1 + at_least(np.concatenate(tally.replicas))) / N_REPLICAS
        rates = np.minimum(1, false / np.maximum(at_least(tally.real), 1e-9))
        return np.minimum.accumulate(np.where(self.p_values(tally) <= self.alpha, rates, 1))

    def keeps(self, tally: _Tally) -> np.ndarray:
        """Whether each possible count is kept."""
        if tally.replicas:
            return self.q_values(tally) <= self.fdr
        return self.p_values(tally) <= self.alpha

    def n_kept(self, tally: _Tally) -> int:
        return int(np.count_nonzero(self.keeps(tally)[tally.real] & (tally.real > 0)))

    def needs_more_picks(self, tally: _Tally) -> bool:
        """Equally strong markers share the picks, so that each can fall short of the threshold."""
        unopposed = tally.real.sum() >= _NEARLY_ALL * tally.picks * self.n_bootstraps
        return unopposed or self.n_kept(tally) >= tally.picks


def select_by_frequency(
    problem: Problem,
    pick: Pick,
    *,
    picks: int | None,
    n_bootstraps: int,
    alpha: float,
    bias: float,
    fdr: float,
    n_features: int | None,
    extra_picks_are_free: bool = False,
) -> Selection:
    """Rank `n_features`, or apply the published rule (`fdr` 1), or calibrate it."""
    rule = _Rule(n_bootstraps, alpha, bias, fdr)
    bootstraps = _Bootstraps(problem, pick, n_bootstraps, n_features is None and fdr < 1)
    if n_features is not None:
        return _ranked(bootstraps, rule, picks, n_features)
    if fdr == 1:
        return _published(bootstraps, rule, picks)
    return _calibrated(bootstraps, rule, picks, extra_picks_are_free)


def _ranked(bootstraps: _Bootstraps, rule: _Rule, picks: int | None, size: int) -> Selection:
    n_eligible = bootstraps.problem.values.shape[1]
    tally = bootstraps.tally(min(picks or size, n_eligible))
    selection = _selection(tally, rule, tally.ranking()[:size], tested=False)
    if len(selection.picked) < min(size, n_eligible):
        selection.notes.append(
            f"Only {len(selection.picked):,} of the {size:,} features asked for were picked in "
            "any bootstrap. More `picks` or `n_bootstraps` may give more."
        )
    return selection


def _published(bootstraps: _Bootstraps, rule: _Rule, picks: int | None) -> Selection:
    n_eligible = bootstraps.problem.values.shape[1]
    if picks is None:
        picks = FIRST_PICKS if n_eligible > FIRST_PICKS else max(1, n_eligible // 2)
    elif picks >= n_eligible:
        raise InputError(
            f"`picks` is {picks:,}, but only {n_eligible:,} features are eligible: every "
            "bootstrap would pick them all. Lower `picks`, or leave it unset."
        )
    tally = bootstraps.tally(picks)
    selection = _selection(tally, rule, tally.ranking()[: rule.n_kept(tally)], tested=True)
    selection.notes.append(
        "With `fdr` 1 nothing was compared with shuffled outcomes. This rule tests whether a "
        "feature is picked consistently, and it also selects features from pure noise."
    )
    return selection


def _calibrated(
    bootstraps: _Bootstraps, rule: _Rule, picks: int | None, extra_picks_are_free: bool
) -> Selection:
    n_eligible = bootstraps.problem.values.shape[1]
    first = min(FIRST_PICKS, max(1, n_eligible // 2))
    most = min(picks or limits.MAX_ADAPTIVE_PICKS, n_eligible)
    bootstraps.draw(max(first, most) if picks or extra_picks_are_free else first)

    gate = _gate(bootstraps.tally(first))
    tally = bootstraps.tally(most if picks else first)
    notes = []
    while gate.passed and not picks and rule.needs_more_picks(tally):
        if tally.picks == most:
            if most < n_eligible:
                notes.append(
                    f"The limit of {most:,} picks in each bootstrap was reached, so more features "
                    "may matter than are listed. Set `picks` higher to look further."
                )
            break
        wider = bootstraps.tally(min(2 * tally.picks, most))
        if rule.n_kept(wider) < rule.n_kept(tally):
            break
        tally = wider

    n_kept = rule.n_kept(tally) if gate.passed else 0
    selection = _selection(tally, rule, tally.ranking()[:n_kept], tested=True)
    q_values = rule.q_values(tally)[tally.real] if gate.passed else np.ones(n_eligible)
    selection.columns["frequency_q_value"] = q_values
    selection.curves.global_test = gate
    if not gate.passed:
        selection.curves.frequency = replace(selection.curves.frequency, threshold=None)
        notes.append(
            f"The real outcome did no better than the best of {N_REPLICAS} shuffled ones, "
            "so nothing was selected."
        )
    selection.notes += notes
    return selection


def _gate(tally: _Tally) -> GlobalTest:
    real = int(tally.real @ tally.real)
    replicas = [int(counts @ counts) for counts in tally.replicas]
    as_large = sum(each >= real for each in replicas)
    p_value = (1 + as_large) / (1 + len(replicas))
    return GlobalTest("sum of squared selection counts", real, replicas, p_value, not as_large)


def _selection(tally: _Tally, rule: _Rule, picked: np.ndarray, tested: bool) -> Selection:
    frequency = tally.real / rule.n_bootstraps
    length = max(_CURVE_LENGTH, 2 * len(picked))
    consistent = np.flatnonzero(rule.p_values(tally) <= rule.alpha)
    kept = np.flatnonzero(rule.keeps(tally))
    curve = FrequencyCurve(
        n_bootstraps=rule.n_bootstraps,
        picks=tally.picks,
        threshold=int(kept[0]) if tested and len(kept) else None,
        published_threshold=int(consistent[0]) - 1 if len(consistent) else rule.n_bootstraps,
        observed=tally.real[tally.ranking()[:length]].tolist(),
        permuted=[counts[:length].tolist() for counts in tally.replicas],
    )
    columns = {"frequency": frequency}
    if tested:
        columns["frequency_p_value"] = rule.p_values(tally)[tally.real]
    return Selection(
        picked,
        frequency[picked],
        frequency[picked],
        tested,
        columns,
        curves=Curves(frequency=curve),
        resolved={"picks": tally.picks},
    )

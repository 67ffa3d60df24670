"""Selection by bootstrap frequency, calibrated against permuted outcomes.

NPFS and the lasso ensembles differ only in how one bootstrap picks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from q2_featsel import limits
from q2_featsel.runtime import map_threads, progress, random_stream
from q2_featsel.selectors.global_test import global_test, two_part_test, why_nothing
from q2_featsel.selectors.problem import Picks, Problem, Selection
from q2_featsel.selectors.published import binomial_tail, first_picks, published_picks
from q2_featsel.selectors.record import Curves, FrequencyCurve, Resolved
from q2_featsel.selectors.specs.bootstraps import BootstrapSettings
from q2_featsel.stats.association import Associations
from q2_featsel.stats.permutations import permuted_outcomes
from q2_featsel.stats.resampling import bootstrap_weights

# (k, weights, permutation indices, tie seed) -> the k best pairs.
Pick = Callable[[int, np.ndarray, np.ndarray, int], Picks]

# The real outcome gets only a part of the picks, so its chance of a feature stays well under 1
# even where there are as many picks as features.
_HIGHEST_CHANCE = 0.75
# If the real outcome wins this share of the picks, it could have used more.
_SHARE_WON = 0.95


@dataclass(frozen=True)
class _Tally:
    """How often each feature was among the first `picks`, for each outcome."""

    picks: int
    real: np.ndarray
    # The sum of a feature's places in the bootstraps that picked it.
    places: np.ndarray
    # For each permutation, its non-zero counts, largest first.
    permuted: list[np.ndarray]

    def ranking(self) -> np.ndarray:
        picked = np.flatnonzero(self.real)
        return picked[np.lexsort((self.places[picked], -self.real[picked]))]


class _Bootstraps:
    """The same bootstraps and permutations, for any number of picks."""

    def __init__(self, problem: Problem, pick: Pick, size: int, compete: bool) -> None:
        self.problem, self.pick, self.size = problem, pick, size
        self.permutations = np.arange(problem.table.shape[0])[None]
        if compete:
            rng = random_stream(problem.seed, "competing permutations")
            permuted = permuted_outcomes(problem.design, problem.outcome, rng)
            self.permutations = np.vstack([self.permutations, permuted])
        self.n_picks_drawn = 0

    def draw(self, picks: int) -> None:
        def run(index: int) -> np.ndarray:
            rng = random_stream(self.problem.seed, "bootstrap", index)
            weights = bootstrap_weights(self.problem.design, rng)
            best = self.pick(picks, weights, self.permutations, int(rng.integers(2**62)))
            return np.array([best.features, best.outcomes, np.arange(len(best.features))], np.int64)

        progress(f"Drawing {self.size:,} bootstraps")
        drawn = map_threads(run, range(self.size), self.problem.n_jobs, "Bootstraps")
        self.drawn, self.n_picks_drawn = np.hstack(drawn), picks

    def tally(self, picks: int) -> _Tally:
        if picks > self.n_picks_drawn:
            self.draw(picks)
        features, outcomes, places = self.drawn[:, self.drawn[2] < picks]
        real, n_features = outcomes == 0, self.problem.table.shape[1]
        return _Tally(
            picks,
            np.bincount(features[real], minlength=n_features),
            np.bincount(features[real], places[real], minlength=n_features),
            [
                -np.sort(-np.unique(features[outcomes == outcome], return_counts=True)[1])
                for outcome in range(1, len(self.permutations))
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
        chance = min(tally.picks / len(tally.real), _HIGHEST_CHANCE if tally.permuted else 1)
        return binomial_tail(self.n_bootstraps, chance + self.bias)

    def least_count(self, tally: _Tally) -> int:
        """The lowest that is significant when all pairs of a feature and an outcome are alike."""
        chance = tally.picks / len(tally.real) / (1 + len(tally.permuted)) + self.bias
        return max(1, int(np.count_nonzero(binomial_tail(self.n_bootstraps, chance) > self.alpha)))

    def q_values(self, tally: _Tally) -> np.ndarray:
        """For each possible count, the lowest estimated false discovery rate that keeps it."""

        def at_least(counts: np.ndarray) -> np.ndarray:
            return np.bincount(counts, minlength=self.n_bootstraps + 1)[::-1].cumsum()[::-1]

        false = (1 + at_least(np.concatenate(tally.permuted))) / len(tally.permuted)
        rates = np.minimum(1, false / np.maximum(at_least(tally.real), 1e-9))
        return np.minimum.accumulate(np.where(self.p_values(tally) <= self.alpha, rates, 1))

    def keeps(self, tally: _Tally) -> np.ndarray:
        """Whether each possible count is kept."""
        if tally.permuted:
            return self.q_values(tally) <= self.fdr
        return self.p_values(tally) <= self.alpha

    def n_kept(self, tally: _Tally) -> int:
        return int(np.count_nonzero(self.keeps(tally)[tally.real] & (tally.real > 0)))

    def needs_more_picks(self, tally: _Tally) -> bool:
        """Equally strong markers share the picks, so that each can fall short of the threshold."""
        unopposed = tally.real.sum() >= _SHARE_WON * tally.picks * self.n_bootstraps
        return unopposed or self.n_kept(tally) >= tally.picks


def select_by_frequency(
    problem: Problem,
    pick: Pick,
    settings: BootstrapSettings,
    alpha: float,
    bias: float = 0.0,
    extra_picks_are_free: bool = False,
) -> Selection:
    """Rank `n_features`, or apply the published rule (`fdr` 1), or calibrate it."""
    size, fdr, picks = settings.n_bootstraps, settings.fdr, settings.picks
    rule = _Rule(size, alpha, bias, fdr)
    bootstraps = _Bootstraps(problem, pick, size, settings.n_features is None and fdr < 1)
    if settings.n_features is not None:
        return _ranked(bootstraps, rule, picks, settings.n_features)
    if fdr == 1:
        return _published(bootstraps, rule, picks)
    associations = two_part_test(problem, settings).permute(settings.n_permutations, problem.seed)
    return _calibrated(bootstraps, rule, picks, associations, extra_picks_are_free)


def _ranked(bootstraps: _Bootstraps, rule: _Rule, picks: int | None, size: int) -> Selection:
    n_eligible = bootstraps.problem.table.shape[1]
    tally = bootstraps.tally(min(picks or size, n_eligible))
    selection = _selection(tally, rule, tally.ranking()[:size], tested=False)
    if len(selection.picked) < min(size, n_eligible):
        selection.notes.append(
            f"Only {len(selection.picked):,} of the {size:,} features asked for were picked in "
            "any bootstrap. More `picks` or `n_bootstraps` may give more."
        )
    return selection


def _published(bootstraps: _Bootstraps, rule: _Rule, picks: int | None) -> Selection:
    tally = bootstraps.tally(published_picks(picks, bootstraps.problem.table.shape[1]))
    selection = _selection(tally, rule, tally.ranking()[: rule.n_kept(tally)], tested=True)
    selection.notes.append(
        "With `fdr` 1 nothing was compared with permuted outcomes. This rule tests whether a "
        "feature is picked consistently, and it also selects features from pure noise."
    )
    return selection


def _calibrated(
    bootstraps: _Bootstraps,
    rule: _Rule,
    picks: int | None,
    associations: Associations,
    extra_picks_are_free: bool,
) -> Selection:
    n_eligible, test = bootstraps.problem.table.shape[1], global_test(associations)
    first = first_picks(n_eligible)
    most = min(picks or limits.MAX_ADAPTIVE_PICKS, n_eligible)
    bootstraps.draw(max(first, most) if picks or extra_picks_are_free else first)

    tally = bootstraps.tally(most if picks else first)
    notes = []
    while test.passed and not picks and rule.needs_more_picks(tally):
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

    # Nineteen permutations cannot show a rate under 1 / 19, and a criterion may miss what the
    # two-part test finds. So a feature that is picked consistently may pass by either q-value.
    by_count = rule.keeps(tally)[tally.real]
    consistent = tally.real >= rule.least_count(tally)
    kept = (by_count | consistent & (associations.q_values <= rule.fdr)) & test.passed
    ranking = tally.ranking()
    selection = _selection(tally, rule, ranking[kept[ranking]], tested=True)
    q_values = rule.q_values(tally)[tally.real] if test.passed else np.ones(n_eligible)
    selection.columns |= {
        "frequency_q_value": q_values,
        "p_value": associations.p_values,
        "q_value": associations.q_values,
    }
    selection.curves.global_test = test
    selection.resolved.kept_by_q_value = int(np.count_nonzero(kept & ~by_count))
    selection.resolved.least_count = rule.least_count(tally)
    if not test.passed and selection.curves.frequency:
        selection.curves.frequency = replace(selection.curves.frequency, threshold=None)
    if not len(selection.picked):
        lowest = np.minimum(q_values, np.where(consistent, associations.q_values, 1)).min()
        notes.append(why_nothing(bootstraps.problem, test, rule.fdr, lowest))
    selection.notes += notes
    return selection


def _selection(tally: _Tally, rule: _Rule, picked: np.ndarray, tested: bool) -> Selection:
    frequency = tally.real / rule.n_bootstraps
    length = FrequencyCurve.length(len(picked))
    consistent = np.flatnonzero(rule.p_values(tally) <= rule.alpha)
    kept = np.flatnonzero(rule.keeps(tally))
    curve = FrequencyCurve(
        n_bootstraps=rule.n_bootstraps,
        picks=tally.picks,
        threshold=int(kept[0]) if tested and len(kept) else None,
        published_threshold=int(consistent[0]) - 1 if len(consistent) else rule.n_bootstraps,
        observed=tally.real[tally.ranking()[:length]].tolist(),
        permuted=[counts[:length].tolist() for counts in tally.permuted],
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
        resolved=Resolved(picks=tally.picks),
    )

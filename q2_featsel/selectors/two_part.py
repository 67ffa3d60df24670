"""NPFS with the two-part test: permutations decide which features count, bootstraps their order."""

import numpy as np
from scipy import stats

from q2_featsel.runtime import map_threads, random_stream
from q2_featsel.selectors.global_test import global_test, two_part_test, why_nothing
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.published import binomial_tail, first_picks, published_picks
from q2_featsel.selectors.record import Curves, FrequencyCurve, Resolved
from q2_featsel.selectors.specs.npfs import NPFSSettings
from q2_featsel.stats.association import TwoPartTest
from q2_featsel.stats.resampling import bootstrap_weights

# Only this many features, those with the most evidence, compete in the bootstraps; or four
# for each pick, if that is more.
_COMPETITORS = 20_000
_BOOTSTRAPS_AT_ONCE = 128


def select_by_association(problem: Problem, settings: NPFSSettings) -> Selection:
    """Rank `n_features`, or apply the published rule (`fdr` 1), or hold the `fdr`."""
    test = two_part_test(problem, settings)
    n_eligible, n_bootstraps = len(problem.eligible), settings.n_bootstraps
    curves, resolved, notes = Curves(), Resolved(), []
    if settings.n_features is not None:
        evidence, columns = test.log_bayes_factors(), {}
        wanted = np.argsort(-evidence, kind="stable")[: settings.n_features]
        picks = settings.picks or len(wanted)
    else:
        result = test.permute(settings.n_permutations, problem.seed)
        evidence, resolved.null_share = result.log_bayes_factors, result.null_share
        columns = {"p_value": result.p_values, "q_value": result.q_values}
        if settings.fdr == 1:
            wanted, picks = np.arange(n_eligible), published_picks(settings.picks, n_eligible)
            notes.append(_UNCALIBRATED)
        else:
            # Beside many true markers, a feature with no evidence of its own can get a low q-value.
            q_values = np.where(evidence >= 0, result.q_values, 1)
            wanted = np.flatnonzero((q_values <= settings.fdr) & result.passed)
            picks = settings.picks or _enough_picks(len(wanted), n_eligible)
            curves.global_test = global_test(result)
            if not len(wanted):
                notes.append(why_nothing(problem, curves.global_test, settings.fdr, q_values.min()))

    picks = resolved.picks = min(picks, n_eligible)
    counts = _count_picks(problem, test, evidence, picks, n_bootstraps)
    tail = binomial_tail(n_bootstraps, picks / n_eligible + settings.bias)
    significant = int(np.count_nonzero(tail > settings.alpha))
    tested = settings.n_features is None
    published = tested and settings.fdr == 1
    if published:
        wanted = wanted[counts >= max(1, significant)]
    if tested:
        columns["frequency_p_value"] = tail[counts]
        columns["frequency_q_value"] = stats.false_discovery_control(columns["frequency_p_value"])

    picked = wanted[np.lexsort((-evidence[wanted], -counts[wanted]))]
    frequency = counts / n_bootstraps
    curves.frequency = FrequencyCurve(
        n_bootstraps=n_bootstraps,
        picks=picks,
        threshold=significant if published and significant <= n_bootstraps else None,
        published_threshold=significant - 1,
        observed=(-np.sort(-counts[counts > 0]))[: FrequencyCurve.length(len(picked))].tolist(),
        permuted=[],
    )
    columns = {"log_bayes_factor": evidence, "frequency": frequency} | columns
    # A feature that no bootstrap picked still needs an importance above zero.
    importance = np.maximum(frequency[picked], 0.5 / n_bootstraps)
    return Selection(
        picked, frequency[picked], importance, tested, columns, curves, resolved, notes
    )


_UNCALIBRATED = (
    "With `fdr` 1 the q-values and the global test were not used. The published rule tests whether "
    "a feature is picked consistently, and it also selects features from pure noise."
)


def _enough_picks(n_markers: int, n_eligible: int) -> int:
    """More than there are markers, so that the weaker ones are picked often enough to order."""
    if not n_markers:
        return first_picks(n_eligible)
    return min(2 * n_markers, (n_markers + n_eligible + 1) // 2)


def _count_picks(
    problem: Problem, test: TwoPartTest, evidence: np.ndarray, picks: int, n_bootstraps: int
) -> np.ndarray:
    """How many bootstraps have each feature among the `picks` with the most evidence."""
    competitors = np.arange(len(evidence))
    if len(evidence) > (most := max(_COMPETITORS, 4 * picks)):
        competitors = np.sort(np.argpartition(-evidence, most)[:most])

    def count(first: int) -> np.ndarray:
        rng = random_stream(problem.seed, "bootstrap", first)
        size = min(_BOOTSTRAPS_AT_ONCE, n_bootstraps - first)
        weights = np.column_stack([bootstrap_weights(problem.design, rng) for _ in range(size)])
        logs = np.ascontiguousarray(test.resample(competitors, weights).T)
        # Features that tie for the last pick all get it, so that their order does not matter.
        return (logs >= np.partition(logs, -picks, axis=1)[:, -picks, None]).sum(axis=0)

    firsts = range(0, n_bootstraps, _BOOTSTRAPS_AT_ONCE)
    counts = np.zeros(len(evidence), np.int64)
    counts[competitors] = sum(map_threads(count, firsts, problem.n_jobs, "Blocks of bootstraps"))
    return counts

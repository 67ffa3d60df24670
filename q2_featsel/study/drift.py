"""What changes with time: adjusting for it, and ordering samples by it where no time is given."""

import numpy as np
from scipy import sparse

from q2_featsel.study.covariates import Covariate, curve_terms, members, varies_within
from q2_featsel.study.outcomes.base import Outcome, indicators
from q2_featsel.study.scale import Scale
from q2_featsel.study.tables import relative_abundance

# The usual outcome at a time is the commonest among at least so many samples around it.
_NEIGHBOURS = 5
# If only one group departs from the usual outcome, the effect cannot be told from that group's own.
_LEAST_DEPARTING_GROUPS = 2
_POWER_ITERATIONS = 20


def drift_covariates(time: np.ndarray, groups: np.ndarray, outcome: Outcome) -> list[Covariate]:
    """Time as a covariate; or nothing, where the outcome follows from it, as in before and after.

    Where the groups' schedules agree better on the time since their first sample than on the
    date, that is a second covariate.
    """
    starts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(starts, groups, time)
    elapsed = time - starts[groups]
    if not elapsed.any():
        return []
    timelines = {"time": time}
    if not varies_within(outcome.values, groups):
        size = len(starts)
    else:
        size = len(time)
        if len(np.unique(elapsed)) < len(np.unique(time)):
            timelines["time since the first sample"] = elapsed
    if not all(_outcomes_differ_at_one_time(each, groups, outcome) for each in timelines.values()):
        return []
    return [_as_covariate(name, values, size, len(timelines)) for name, values in timelines.items()]


def _outcomes_differ_at_one_time(time: np.ndarray, groups: np.ndarray, outcome: Outcome) -> bool:
    """Whether some groups depart from the outcome that is usual at that time."""
    # A lone sample may be the "after" of a subject whose "before" is missing.
    rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    rows = rows[np.argsort(time[rows], kind="stable")]
    time, levels = time[rows], outcome.nameless().levels(3)[rows]
    first, end = np.searchsorted(time, time), np.searchsorted(time, time, side="right")
    margin = np.maximum(0, _NEIGHBOURS + 1 - (end - first)) // 2
    first, end = np.maximum(first - margin, 0), np.minimum(end + margin, len(time))
    running = np.zeros((len(time) + 1, levels.max() + 1), np.int64)
    running[1:] = np.cumsum(indicators(levels, levels.max() + 1), axis=0)
    departs = levels != (running[end] - running[first]).argmax(axis=1)
    return len(np.unique(groups[rows[departs]])) >= _LEAST_DEPARTING_GROUPS


def _as_covariate(name: str, time: np.ndarray, size: int, n_timelines: int) -> Covariate:
    """A term for each visit where there are few, and otherwise a curve."""
    visits, codes = np.unique(time, return_inverse=True)
    if len(visits) ** 2 <= size:
        return Covariate(name, codes, True, tuple(map(str, visits)))
    return Covariate(name, time, False, flexibility=curve_terms(size, len(visits), n_timelines))


def order_by_drift(table: sparse.csc_array, scale: Scale, groups: np.ndarray) -> np.ndarray:
    """Each sample's place along the main axis of change within its group.

    Communities drift, so this is close to the order in time. A permuted outcome laid along it is
    as smooth as the real one, which would otherwise fit the drift better than any of them.
    """
    values = (relative_abundance(table) if scale.zero_is_absence else table).tocsr()
    values.data = np.sign(values.data) * np.sqrt(np.abs(values.data))
    places, common_axis = np.zeros(len(groups)), np.zeros(table.shape[1])
    for rows in members(groups):
        if len(rows) < 2:
            continue
        features = np.unique(values[rows].indices)
        own = values[rows][:, features]
        across = own.T
        scores = np.cos(np.arange(len(rows)))
        for _ in range(_POWER_ITERATIONS):
            axis = across @ (scores - scores.mean())
            axis /= np.linalg.norm(axis) or 1
            scores = own @ axis
        # An axis has no direction of its own; a drift that groups share must run one way.
        sign = 1 if axis @ common_axis[features] >= 0 else -1
        common_axis[features] += sign * axis
        places[rows] = sign * scores
    return places

"""What changes with time: adjusting for it, and ordering samples by it where no time is given."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from q2_featsel.errors import InputError
from q2_featsel.study.covariates import (
    Covariate,
    centred_within,
    cross,
    curve_terms,
    members,
    model_terms,
    varies_within,
)
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.scale import Scale
from q2_featsel.study.tables import relative_abundance

# Of the information on an effect. A trial leaves about its share of untreated subjects.
_FAIR_SHARE = 1 / 8
_FEWEST_CONTROLS = 3
_ROUNDING = 1e-9
_POWER_ITERATIONS = 20
_DATES_HIDE_VISITS = (
    "Some groups keep one outcome while others change, as in a trial. But they start at different "
    "times and miss visits, so `time` does not tell which visit a sample is from, and a drift that "
    "the arms share would be taken for an effect. Give the visit's number, or the day since "
    "enrolment, as `time`."
)


def drift_covariates(
    time: np.ndarray, groups: np.ndarray, outcome: Outcome, sources: Sequence[Covariate]
) -> list[Covariate]:
    """Time as a covariate; or nothing, where the outcome follows from it, as in before and after.

    Where the groups' schedules agree better on the time since their first sample than on the
    date, that is a second covariate, provided that those samples are the baselines.
    """
    if not varies_within(time, groups):
        return []
    # Numbered by group and then by time, so each group's lowest is its first.
    occasions = cross(groups, np.unique(time, return_inverse=True)[1])
    visits = occasions - _lowest(occasions, groups)[groups]
    clocks, size = {"time": time}, groups.max() + 1
    controls = _share_of_controls(groups, outcome)
    if varies_within(outcome.values, groups):
        size, starts = len(time), _lowest(time, groups)
        elapsed = time - starts[groups]
        # Until some group is sampled again, the date tells that a sample is a baseline.
        late = starts >= time[visits == 1].min()
        if not _all_start_at_baseline(visits, groups, outcome):
            if late.mean() > 0.5:
                # Dates do not tell who is at which visit.
                if controls:
                    raise InputError(_DATES_HIDE_VISITS)
                return []
        elif late.any() and len(np.unique(elapsed)) < len(np.unique(time)):
            clocks["time since the first sample"] = elapsed
    drift = [_as_covariate(name, values, size, len(clocks)) for name, values in clocks.items()]
    # Uneven gaps can hide from a curve in time that all follow one sequence of outcomes.
    order = [_as_covariate("visit", visits, size, 1)]
    # A control arm shows the drift, however small it is.
    least = min(_FAIR_SHARE, controls / 2) if controls else _FAIR_SHARE
    if any(_absorbs_an_effect(each, sources, groups, outcome, least) for each in (drift, order)):
        return []
    return drift


def _lowest(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    lowest = np.full(groups.max() + 1, np.inf)
    np.minimum.at(lowest, groups, values)
    return lowest


def _all_start_at_baseline(visits: np.ndarray, groups: np.ndarray, outcome: Outcome) -> bool:
    """A missed baseline shows as a shorter series, and as one that starts already treated."""
    last_visits = -_lowest(-visits, groups)
    return not np.ptp(last_visits) or not np.ptp(outcome.values[visits == 0])


def _share_of_controls(groups: np.ndarray, outcome: Outcome) -> float:
    """Of the groups in a trial's smaller, untreated arm; 0 if there is none.

    Controls have all the visits and one outcome throughout, which no missed visit can mimic.
    """
    sizes, values = np.bincount(groups), outcome.values
    steady = _lowest(values, groups) == -_lowest(-values, groups)
    controls = np.count_nonzero(steady & (sizes == sizes.max()))
    is_arm = _FEWEST_CONTROLS <= controls <= np.count_nonzero(~steady)
    return controls / len(sizes) if is_arm else 0.0


def _absorbs_an_effect(
    clocks: Sequence[Covariate],
    sources: Sequence[Covariate],
    groups: np.ndarray,
    outcome: Outcome,
    least: float,
) -> bool:
    """Whether the clocks leave too little of any contrast, or of its changes within groups."""
    given, timed = (model_terms(each, len(groups)) for each in (sources, [*sources, *clocks]))
    given, timed = ((terms - terms.mean(axis=0)) / terms.std(axis=0) for terms in (given, timed))
    contrasts = _basis(_residuals(outcome.centred_terms(), given), _ROUNDING)
    changes, given_changes, timed_changes = (
        centred_within(each, groups) for each in (contrasts, given, timed)
    )
    # A contrast that hardly changes within groups is one between them.
    changes = _basis(_residuals(changes, given_changes), _FAIR_SHARE)
    return any(
        _least_share(_residuals(basis, terms), groups) < least
        for basis, terms in [(contrasts, timed), (changes, timed_changes)]
        if basis.size
    )


def _basis(columns: np.ndarray, least_squares: float) -> np.ndarray:
    """Orthonormal columns, for the directions with more than this sum of squares."""
    axes, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, lengths**2 > least_squares]


def _residuals(targets: np.ndarray, terms: np.ndarray) -> np.ndarray:
    basis = _basis(terms, _ROUNDING)
    return targets - basis @ (basis.T @ targets)


def _least_share(residuals: np.ndarray, groups: np.ndarray) -> float:
    """What is left of the weakest contrast, without the group that supplies most of it.

    What one group alone supplies cannot be told from that group's own course.
    """
    weakest = np.linalg.eigh(residuals.T @ residuals)[1][:, 0]
    shares = np.bincount(groups, (residuals @ weakest) ** 2)
    return float(shares.sum() - shares.max())


def _as_covariate(name: str, time: np.ndarray, size: int, n_clocks: int) -> Covariate:
    """A term for each visit where there are few, and otherwise a curve."""
    visits, codes = np.unique(time, return_inverse=True)
    if len(visits) ** 2 <= size:
        return Covariate(name, codes, True, tuple(map(str, visits)))
    return Covariate(name, time, False, flexibility=curve_terms(size, len(visits), n_clocks))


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

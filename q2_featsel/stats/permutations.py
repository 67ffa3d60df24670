"""Permutations of the outcome that respect the design."""

from collections.abc import Iterator

import numpy as np

from q2_featsel.study.covariates import centred_within, cross, fitted_values, members, varies_within
from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.base import Outcome, indicators
from q2_featsel.study.significance import f_test

# Above this agreement with the real outcome, trading sequences changes too little.
_SAME_SEQUENCE = 0.6
_TRIAL_DRAWS = 50
# So many permutations compete with the real outcome for a bootstrap's picks.
_N_COMPETING, _DRAWS_FOR_EACH = 19, 10
_INDICES_AT_ONCE, _SMALLEST_BLOCK = 2**18, 16


def permutation_indices(
    design: Design, outcome: Outcome, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw permutations of the outcome under which the design stays as it is.

    Units trade their whole time-ordered outcomes, within strata. Where all have much the same
    sequence, as before and after a treatment, each unit's own sequence is rotated instead.

    Permutation b is ``outcome.values[result[b]]``. In a small study, some draws repeat.
    """
    return np.vstack(list(permutation_blocks(design, outcome, size, rng)))


def permutation_blocks(
    design: Design, outcome: Outcome, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The rows of `permutation_indices`, a few at a time, so that they are never all in memory."""
    if design.groups is not None and _sequences_agree(design, outcome):
        return _rotated_sequences(design, outcome, size, rng)
    return _traded_sequences(design, outcome, size, rng)


def permuted_outcomes(design: Design, outcome: Outcome, rng: np.random.Generator) -> np.ndarray:
    """The indices of permutations that differ from each other and from the real outcome."""
    draws = permutation_indices(design, outcome, _DRAWS_FOR_EACH * _N_COMPETING, rng)
    # In a small study a permutation can repeat the real outcome, which could then never win.
    seen = {_pattern(outcome, np.arange(len(outcome.values)))}
    distinct = []
    for indices in draws:
        if (pattern := _pattern(outcome, indices)) not in seen:
            seen.add(pattern)
            distinct.append(indices)
            if len(distinct) == _N_COMPETING:
                return np.array(distinct)
    # Too few arrangements exist: only plain draws, repeats included, keep the test fair.
    return draws[:_N_COMPETING]


def _pattern(outcome: Outcome, indices: np.ndarray) -> bytes:
    """What a criterion sees of a permutation: the names of the classes do not matter."""
    return outcome.subset(indices).nameless().values.tobytes()


def _sequences(series: np.ndarray, time: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Samples by series and time; each series' start and size; each sample's place in its own."""
    order = np.lexsort((series,) if time is None else (time, series))
    sizes = np.bincount(series)
    starts = np.cumsum(sizes) - sizes
    return order, starts, sizes, np.argsort(order) - starts[series]


def _blocks(size: int, design: Design) -> list[slice]:
    step = max(_SMALLEST_BLOCK, _INDICES_AT_ONCE // len(design.units))
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def _traded_sequences(
    design: Design, outcome: Outcome, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    strata = members(design.unit_strata)
    # Each stratum is permuted in place, as a run of columns of the smallest type that will do.
    grouped = np.concatenate(strata).astype(np.min_scalar_type(design.n_units))
    shuffled, unit_columns = np.tile(grouped, (size, 1)), np.argsort(grouped)
    for part in np.split(shuffled, np.cumsum([len(units) for units in strata[:-1]], dtype=int), 1):
        rng.permuted(part, axis=1, out=part)
    by_time = design.drift and varies_within(outcome.values, design.units)
    order, starts, sizes, places = _sequences(design.units, design.time)
    progress = (places + 0.5) / sizes[design.units]
    for block in _blocks(size, design):
        donors = shuffled[block].take(unit_columns[design.units], axis=1).astype(np.int64)
        if design.groups is None:
            yield donors
        elif by_time:
            yield _nearest_in_time(donors, design.units, design.drift[-1].values)
        else:
            yield order[starts[donors] + (progress * sizes[donors]).astype(np.int64)]


def _nearest_in_time(donors: np.ndarray, units: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Each donor's sample from the same time, so that a missed visit shifts no treatment."""
    visits = np.unique(time, return_inverse=True)[1]
    # A unit's several samples of one visit are matched in their order.
    occasions = cross(units, visits)
    _, _, sizes, places = _sequences(occasions, None)
    moments, gap = visits + 0.5 * (places + 0.5) / sizes[occasions], 2 * (visits.max() + 1)
    # All units lie on one line, further apart than any two visits.
    line = units * gap + moments
    order = np.argsort(line)
    return order[np.searchsorted((line[order[1:]] + line[order[:-1]]) / 2, donors * gap + moments)]


def _rotated_sequences(
    design: Design, outcome: Outcome, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Rotation, unlike shuffling, keeps neighbours in time as alike as they really are."""
    # Splitting a pair by a covariate freezes it, so that is done only for a real confounder.
    confounded = _covariates_explain_changes(design, outcome)
    series = cross(design.units, design.strata) if confounded else design.units
    order, starts, sizes, places = _sequences(series, design.time)
    for block in _blocks(size, design):
        shifts = rng.integers(sizes, size=(block.stop - block.start, len(sizes)))
        yield order[starts[series] + (places + shifts[:, series]) % sizes[series]]


def _indicators(outcome: Outcome) -> np.ndarray:
    levels = outcome.levels(3)
    return indicators(levels, levels.max() + 1)


def _covariates_explain_changes(design: Design, outcome: Outcome) -> bool:
    """An F test, within units, of the outcome on the covariates."""
    changes = centred_within(_indicators(outcome)[:, 1:], design.units)
    terms = centred_within(design.covariates / design.covariates.std(axis=0), design.units)
    terms = terms[:, np.abs(terms).max(axis=0) > 1e-8]
    return f_test(terms, changes, len(changes) - design.n_units) < 0.05


def _sequences_agree(design: Design, outcome: Outcome) -> bool:
    """Whether the changes within units stay much the same when units trade sequences."""
    columns = _indicators(outcome)
    if design.drift and varies_within(outcome.values, design.units):
        # What all sequences share with time is adjusted away, and only the rest is permuted.
        columns -= fitted_values(design.covariates, columns - columns.mean(axis=0))
    changes = centred_within(columns, design.units)
    variation = ((columns - columns.mean(axis=0)) ** 2).sum()
    if "time" not in design.names and np.bincount(design.units).max() <= 2:
        # Pairs in no given order show no drift that trading would have to preserve.
        return bool((changes**2).sum() > _SAME_SEQUENCE * variation)
    # The scheme belongs to the design, so it must not change with the user's seed.
    blocks = _traded_sequences(design, outcome, _TRIAL_DRAWS, np.random.default_rng(0))
    shared = np.mean([(changes * changes[indices]).sum() for block in blocks for indices in block])
    return bool(shared > _SAME_SEQUENCE * min(variation, 1.5 * (changes**2).sum()))

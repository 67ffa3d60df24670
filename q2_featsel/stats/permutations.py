"""Permutations of the outcome that respect the design."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from scipy import special

from q2_featsel.study.covariates import cross
from q2_featsel.study.design import Design
from q2_featsel.study.outcome import Outcome

# With no signal the real outcome beats all of them one time in twenty.
N_REPLICAS = 19
# Above this agreement with the real outcome, trading sequences changes too little.
_SAME_SEQUENCE = 0.6
_MOST_DRAWS = 200


def permuted_outcomes(design: Design, outcome: Outcome, rng: np.random.Generator) -> np.ndarray:
    """Rows of sample positions: replica r is `outcome.values[result[r]]`.

    Units trade their whole time-ordered outcomes, within strata. Where all have much the same
    sequence, as before and after a treatment, each unit's own sequence is rotated instead.
    """
    draws = _traded_sequences(design, rng)
    if design.groups is not None and _sequences_agree(design, outcome, rng):
        draws = _rotated_sequences(design, outcome, rng)

    # In a small study a replica can repeat the real outcome, which could then never win.
    seen = {_pattern(outcome, np.arange(len(outcome.values)))}
    distinct = []
    for source in islice(draws, _MOST_DRAWS):
        if (pattern := _pattern(outcome, source)) not in seen:
            seen.add(pattern)
            distinct.append(source)
            if len(distinct) == N_REPLICAS:
                return np.array(distinct)
    # Too few arrangements exist: only plain draws, repeats included, keep the test fair.
    return np.array(list(islice(draws, N_REPLICAS)))


def _pattern(outcome: Outcome, source: np.ndarray) -> bytes:
    """What a criterion sees of a replica: the names of the classes do not matter."""
    values = outcome.values[source]
    return (pd.factorize(values)[0] if outcome.classes else values).tobytes()


def _sequences(blocks: np.ndarray, time: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Samples by block and time; each block's start and size; each sample's place in its block."""
    order = np.lexsort((blocks,) if time is None else (time, blocks))
    sizes = np.bincount(blocks)
    starts = np.cumsum(sizes) - sizes
    return order, starts, sizes, np.argsort(order) - starts[blocks]


def _traded_sequences(design: Design, rng: np.random.Generator) -> Iterator[np.ndarray]:
    order, starts, sizes, places = _sequences(design.units, design.time)
    progress = (places + 0.5) / sizes[design.units]
    by_stratum = np.argsort(design.strata, kind="stable")
    donor_of = np.empty(design.n_units, np.int64)
    while True:
        donor_of[by_stratum] = np.argsort(design.strata + rng.random(design.n_units))
        donors = donor_of[design.units]
        yield order[starts[donors] + (progress * sizes[donors]).astype(np.int64)]


def _rotated_sequences(
    design: Design, outcome: Outcome, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Rotation, unlike shuffling, keeps neighbours in time as alike as they really are."""
    # Splitting a pair by a covariate freezes it, so that is done only for a real confounder.
    confounded = _covariates_explain_changes(design, outcome)
    blocks = cross(design.units, design.cells) if confounded else design.units
    order, starts, sizes, places = _sequences(blocks, design.time)
    while True:
        shifts = rng.integers(sizes)
        yield order[starts[blocks] + (places + shifts[blocks]) % sizes[blocks]]


def _indicators(outcome: Outcome) -> np.ndarray:
    levels = outcome.levels(3)
    return (levels[:, None] == np.arange(levels.max() + 1)).astype(float)


def _changes(values: np.ndarray, design: Design) -> np.ndarray:
    """Columns less each unit's mean."""
    sums = np.zeros((design.n_units, values.shape[1]))
    np.add.at(sums, design.units, values)
    return values - (sums / np.bincount(design.units)[:, None])[design.units]


def _covariates_explain_changes(design: Design, outcome: Outcome) -> bool:
    """An F test, within units, of the outcome on the covariates."""
    changes = _changes(_indicators(outcome)[:, 1:], design)
    terms = _changes(design.covariates / design.covariates.std(axis=0), design)
    terms = terms[:, np.abs(terms).max(axis=0) > 1e-8]
    if not terms.size:
        return False
    slopes, _, rank, _ = np.linalg.lstsq(terms, changes, rcond=1e-8)
    explained, spare = ((terms @ slopes) ** 2).sum(), len(changes) - design.n_units - rank
    if spare < 1:
        return True
    freedom = np.array([rank, spare]) * changes.shape[1] / 2
    return bool(special.betainc(*freedom, min(1, explained / (changes**2).sum())) > 0.95)


def _sequences_agree(design: Design, outcome: Outcome, rng: np.random.Generator) -> bool:
    """Whether the changes within units stay much the same when units trade sequences."""
    indicators = _indicators(outcome)
    changes = _changes(indicators, design)
    variation = ((indicators - indicators.mean(axis=0)) ** 2).sum()
    draws = islice(_traded_sequences(design, rng), N_REPLICAS)
    shared = np.mean([(changes * changes[source]).sum() for source in draws])
    return bool(shared > _SAME_SEQUENCE * min(variation, 1.5 * (changes**2).sum()))

"""Bootstraps and folds that keep each group whole."""

import numpy as np

from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.base import Outcome


def bootstrap_weights(design: Design, rng: np.random.Generator) -> np.ndarray:
    """How often each sample is drawn when whole units are drawn with replacement."""
    drawn = rng.integers(design.n_units, size=design.n_units)
    return np.bincount(drawn, minlength=design.n_units)[design.units].astype(np.int32)


def group_weights(design: Design) -> np.ndarray | None:
    """Samples of large groups weigh less, as at a correlation of 0.5. None if all weigh alike."""
    sizes = np.bincount(design.units)
    return 2 / (1 + sizes[design.units]) if np.ptp(sizes) else None


def assign_folds(
    design: Design, outcome: Outcome, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each sample's fold: whole units, with every class spread evenly.

    There are fewer than `n_folds` where some class has fewer units than that.
    """
    levels = outcome.nameless().levels(max(1, min(10, design.n_units // n_folds)))
    counts = np.zeros((design.n_units, levels.max() + 1))
    np.add.at(counts, (design.units, levels), 1)
    counts = counts[:, counts.any(axis=0)]
    most_folds = np.count_nonzero(counts, axis=0).min() if outcome.categorical else len(levels) // 2
    n_folds = max(2, min(n_folds, most_folds, design.n_units))

    shuffled = rng.permutation(design.n_units)
    fold_of = np.empty(design.n_units, np.int64)
    if design.groups is None:
        dealt = shuffled[np.argsort(levels[shuffled], kind="stable")]
        fold_of[dealt] = np.arange(design.n_units) % n_folds
        return fold_of

    # Each unit joins the fold that has least of its classes. Large units go first, with some noise
    # in their order so that repeats differ.
    shares = counts / counts.sum(axis=0)
    sizes = shares.sum(axis=1) * rng.uniform(0.5, 1.5, design.n_units)
    filled = np.zeros((n_folds, counts.shape[1]))
    for unit in np.argsort(-sizes):
        fold_of[unit] = np.lexsort((filled.sum(axis=1), filled @ shares[unit]))[0]
        filled[fold_of[unit]] += shares[unit]
    return fold_of[design.units]

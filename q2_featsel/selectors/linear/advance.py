"""Following paths down a falling strength, a short stretch at a time.

A stretch is solved on a working set: the features in the model and those closest to entering.
At its end all the other features are checked, for many paths in one matrix product, and if any
should have entered the stretch is solved again with them.
"""

import numpy as np

from q2_featsel.kernels.survey import survey
from q2_featsel.selectors.linear.matrix import Sample
from q2_featsel.selectors.linear.path import Model, Paths, Stretch
from q2_featsel.selectors.linear.working_set import WorkingSet


def start(sample: Sample, targets: np.ndarray, model: Model, tie_seed: int = 0) -> Paths:
    """A path for each target, at the strength where its first feature is about to enter."""
    paths = Paths(sample, targets, model, tie_seed)
    tops, wanted = _survey(paths, paths.null, np.arange(len(paths)), np.full(len(paths), np.inf))
    # A target that is constant, or fixed by the covariates, stays at strength zero.
    alive = tops * model.l1_ratio > paths.faint / 10
    paths.strengths = tops * alive
    _work_on(paths, [wanted[alive[wanted // paths.working.stride]]], resting=~alive)
    return paths


def advance(
    paths: Paths, strengths: np.ndarray, tolerance: float, moving: np.ndarray | None = None
) -> Stretch:
    """Move the paths, or those marked as `moving`, through these strengths."""
    stretch = paths.solve(strengths, tolerance, moving)
    bars = strengths[-1] + tolerance * np.maximum(strengths[-1], paths.faint / paths.model.l1_ratio)
    pending, ahead = np.flatnonzero(stretch.moved), []
    while True:
        tops, wanted = _survey(paths, stretch, pending, bars)
        overlooked = tops > bars
        again = overlooked[wanted // paths.working.stride]
        ahead.append(wanted[~again])
        if not len(pending := np.flatnonzero(overlooked)):
            break
        wider = np.union1d(stretch.working.pairs, wanted[again])
        stretch = stretch.widened(WorkingSet(paths.sample, wider, paths.tie_seed))
        paths.solve_into(stretch, tolerance, pending)
    paths.accept(stretch)
    _work_on(paths, ahead, resting=~stretch.moved)
    return stretch


def _work_on(paths: Paths, wanted: list[np.ndarray], resting: np.ndarray) -> None:
    """The resting paths keep their part of the working set."""
    kept = paths.working.pairs[resting[paths.working.paths]]
    pairs = np.sort(np.concatenate([kept, *wanted]), kind="stable")
    paths.work_on(WorkingSet(paths.sample, pairs, paths.tie_seed))


def _survey(
    paths: Paths, stretch: Stretch, which: np.ndarray, bars: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The strongest pull outside each path's working set, and the pairs to work on next."""
    sample, working = paths.sample, stretch.working
    tops, wanted = np.zeros(len(paths)), []
    for products in sample.matrix.product_blocks(stretch.residuals[which]):
        block, which = which[: len(products)], which[len(products) :]
        found = np.empty(len(block) * working.stride, np.int64)
        count = survey(
            products, sample.scales, float(paths.model.l1_ratio), block, working.starts,
            working.columns, working.penalised, stretch.betas[0], stretch.betas[-1],
            stretch.strengths[-1], bars, tops, found,
        )  # fmt: skip
        wanted.append(found[:count].copy())
    return tops, np.concatenate(wanted)

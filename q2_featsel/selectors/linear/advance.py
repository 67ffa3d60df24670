"""Following paths down a falling lambda, a short segment at a time.

A segment is solved on a working set: the features in the model and those closest to entering.
At its end all the other features are checked, for many paths in one matrix product, and if any
should have entered the segment is solved again with them.
"""

import numpy as np

from q2_featsel.kernels.kkt import check_kkt
from q2_featsel.selectors.linear.matrix import WeightedMatrix
from q2_featsel.selectors.linear.path import Model, Paths, Segment
from q2_featsel.selectors.linear.working_set import WorkingSet


def start(weighted: WeightedMatrix, targets: np.ndarray, model: Model, tie_seed: int = 0) -> Paths:
    """A path for each target, at the lambda where its first feature is about to enter."""
    paths = Paths(weighted, targets, model, tie_seed)
    max_gradients, wanted = _check_kkt(
        paths, paths.null, np.arange(len(paths)), np.full(len(paths), np.inf)
    )
    # A target that is constant, or fixed by the covariates, stays at lambda zero.
    can_start = max_gradients * model.l1_ratio > paths.tolerance_floor / 10
    paths.lambdas = max_gradients * can_start
    _work_on(paths, [wanted[can_start[wanted // paths.working.stride]]], resting=~can_start)
    return paths


def advance(
    paths: Paths, lambdas: np.ndarray, tolerance: float, moving: np.ndarray | None = None
) -> Segment:
    """Move the paths, or those marked as `moving`, through these lambdas."""
    segment = paths.solve(lambdas, tolerance, moving)
    thresholds = lambdas[-1] + tolerance * np.maximum(
        lambdas[-1], paths.tolerance_floor / paths.model.l1_ratio
    )
    pending, ahead = np.flatnonzero(segment.moved), []
    while True:
        max_gradients, wanted = _check_kkt(paths, segment, pending, thresholds)
        violated = max_gradients > thresholds
        again = violated[wanted // paths.working.stride]
        ahead.append(wanted[~again])
        if not len(pending := np.flatnonzero(violated)):
            break
        wider = np.union1d(segment.working.pairs, wanted[again])
        segment = segment.widened(WorkingSet(paths.weighted, wider, paths.tie_seed))
        paths.solve_into(segment, tolerance, pending)
    paths.accept(segment)
    _work_on(paths, ahead, resting=~segment.moved)
    return segment


def _work_on(paths: Paths, wanted: list[np.ndarray], resting: np.ndarray) -> None:
    """The resting paths keep their part of the working set."""
    kept = paths.working.pairs[resting[paths.working.paths]]
    pairs = np.sort(np.concatenate([kept, *wanted]), kind="stable")
    paths.work_on(WorkingSet(paths.weighted, pairs, paths.tie_seed))


def _check_kkt(
    paths: Paths, segment: Segment, which: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The largest gradient outside each path's working set, and the pairs to work on next."""
    weighted, working = paths.weighted, segment.working
    max_gradients, wanted = np.zeros(len(paths)), []
    for products in weighted.matrix.product_blocks(segment.residuals[which]):
        block, which = which[: len(products)], which[len(products) :]
        found = np.empty(len(block) * working.stride, np.int64)
        count = check_kkt(
            products, weighted.scales, float(paths.model.l1_ratio), block, working.starts,
            working.columns, working.penalised, segment.betas[0], segment.betas[-1],
            segment.lambdas[-1], thresholds, max_gradients, found,
        )  # fmt: skip
        wanted.append(found[:count].copy())
    return max_gradients, np.concatenate(wanted)

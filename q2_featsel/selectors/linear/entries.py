"""The order in which features enter a path, or several paths that compete."""

import numpy as np

from q2_featsel.selectors.linear.advance import advance
from q2_featsel.selectors.linear.path import SEGMENT_LENGTH, Paths, Segment
from q2_featsel.selectors.linear.scores import best_first
from q2_featsel.selectors.linear.working_set import tie_keys
from q2_featsel.selectors.problem import Picks

LOWEST = 1e-4  # The last lambda tried, as a share of the first.


def first_entries(
    paths: Paths,
    outcomes: np.ndarray,
    count: int,
    step: float,
    tolerance: float,
    history: list[Segment] | None = None,
) -> Picks:
    """Lower one lambda for all the paths until `count` pairs have entered, or the paths end.

    Path i belongs to `outcomes[i]`; an outcome with several classes has a path for each.
    With a `history`, every path moves at every step, and the segments are added to it.
    """
    n_features, top = paths.weighted.matrix.n_features, paths.lambdas.max()
    grid = top * step ** np.arange(1, np.log(LOWEST) / np.log(step) if top > 0 else 0)
    entered: dict[int, float] = {}
    while len(grid) and len(entered) < count:
        length = _segment_length(grid, paths, count) if not entered else SEGMENT_LENGTH
        lambdas, grid = grid[:length], grid[length:]
        # A path waits until the common lambda has come down to its own first feature.
        moving = (paths.lambdas > lambdas[-1]) & ~paths.saturated
        if not moving.any():
            continue
        segment = advance(paths, lambdas, tolerance, moving if history is None else None)
        new, points = _entry_points(segment)
        working = segment.working
        pairs = outcomes[working.paths[new]] * n_features + working.columns[new] - working.n_free
        for pair, point in zip(pairs.tolist(), points.tolist(), strict=True):
            entered[pair] = max(point, entered.get(pair, 0.0))
        if history is not None:
            history.append(segment.slim())

    pairs, points = np.array(list(entered), np.int64), np.array(list(entered.values()))
    # Round first, so that ties are broken by the seed and not by floating-point error.
    order = np.lexsort((tie_keys(pairs, paths.tie_seed), -np.round(np.log(points), 5)))[:count]
    return Picks(pairs[order] % n_features, pairs[order] // n_features, points[order])


def _segment_length(grid: np.ndarray, paths: Paths, count: int) -> int:
    """No further than where `count` paths have each had their first entry."""
    if len(paths) < count:
        return SEGMENT_LENGTH
    enough = np.sort(paths.lambdas)[-count]
    return min(SEGMENT_LENGTH, 1 + int(np.count_nonzero(grid >= enough)))


def _entry_points(segment: Segment) -> tuple[np.ndarray, np.ndarray]:
    """Which of the working set enter in a segment, and at what lambdas, interpolated."""
    inside = segment.betas != 0
    new = np.flatnonzero(inside.any(axis=0) & ~inside[0] & segment.working.penalised)
    after, paths = inside[:, new].argmax(axis=0), segment.working.paths[new]
    high, low = segment.lambdas[after - 1, paths], segment.lambdas[after, paths]
    short = np.maximum(-segment.excesses[after - 1, new], 0)
    beyond = np.maximum(segment.excesses[after, new], 1e-300)
    return new, high + (low - high) * short / (short + beyond)


def nearest_to_entering(paths: Paths, entered: np.ndarray, count: int) -> np.ndarray:
    """More features, where a path ends too soon: a lasso holds no more features than samples."""
    matrix = paths.weighted.matrix
    gradients = np.zeros(len(matrix.columns))
    for products in matrix.product_blocks(paths.residuals_and_curvatures()[0]):
        gradients = np.maximum(gradients, np.abs(products).max(axis=0) * paths.weighted.scales)
    gradients = gradients[matrix.n_free :]
    gradients[entered] = -1
    return best_first(gradients, min(count, matrix.n_features) - len(entered))

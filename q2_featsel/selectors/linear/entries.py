"""The order in which features enter a path, or several paths that compete."""

from dataclasses import dataclass

import numpy as np

from q2_featsel.selectors.linear.advance import advance
from q2_featsel.selectors.linear.path import STRETCH, Paths, Stretch
from q2_featsel.selectors.linear.scores import best_first
from q2_featsel.selectors.linear.working_set import tie_keys

LOWEST = 1e-4  # The last strength tried, as a share of the first.


@dataclass
class Entries:
    """(feature, outcome) pairs, first to enter first."""

    features: np.ndarray
    outcomes: np.ndarray
    strengths: np.ndarray


def first_entries(
    paths: Paths,
    outcomes: np.ndarray,
    count: int,
    step: float,
    tolerance: float,
    history: list[Stretch] | None = None,
) -> Entries:
    """Lower one strength for all the paths until `count` pairs have entered, or the paths end.

    Path i belongs to `outcomes[i]`; an outcome with several classes has a path for each.
    With a `history`, every path moves at every step, and the stretches are added to it.
    """
    n_features, top = paths.sample.matrix.n_features, paths.strengths.max()
    grid = top * step ** np.arange(1, np.log(LOWEST) / np.log(step) if top > 0 else 0)
    entered: dict[int, float] = {}
    while len(grid) and len(entered) < count:
        length = _stretch_length(grid, paths, count) if not entered else STRETCH
        strengths, grid = grid[:length], grid[length:]
        # A path waits until the common strength has come down to its own first feature.
        moving = (paths.strengths > strengths[-1]) & ~paths.saturated
        if not moving.any():
            continue
        stretch = advance(paths, strengths, tolerance, moving if history is None else None)
        new, points = _entry_points(stretch)
        working = stretch.working
        pairs = outcomes[working.paths[new]] * n_features + working.columns[new] - working.n_free
        for pair, point in zip(pairs.tolist(), points.tolist(), strict=True):
            entered[pair] = max(point, entered.get(pair, 0.0))
        if history is not None:
            history.append(stretch.slim())

    pairs, points = np.array(list(entered), np.int64), np.array(list(entered.values()))
    # Rounding lets the seed, and not the last bits of a sum, decide between equals.
    order = np.lexsort((tie_keys(pairs, paths.tie_seed), -np.round(np.log(points), 5)))[:count]
    return Entries(pairs[order] % n_features, pairs[order] // n_features, points[order])


def _stretch_length(grid: np.ndarray, paths: Paths, count: int) -> int:
    """No further than where `count` paths have each had their first entry."""
    if len(paths) < count:
        return STRETCH
    enough = np.sort(paths.strengths)[-count]
    return min(STRETCH, 1 + int(np.count_nonzero(grid >= enough)))


def _entry_points(stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
    """Which of the working set enter in a stretch, and at what strengths, interpolated."""
    inside = stretch.betas != 0
    new = np.flatnonzero(inside.any(axis=0) & ~inside[0] & stretch.working.penalised)
    after, paths = inside[:, new].argmax(axis=0), stretch.working.paths[new]
    high, low = stretch.strengths[after - 1, paths], stretch.strengths[after, paths]
    short = np.maximum(-stretch.excesses[after - 1, new], 0)
    beyond = np.maximum(stretch.excesses[after, new], 1e-300)
    return new, high + (low - high) * short / (short + beyond)


def nearest_to_entering(paths: Paths, entered: np.ndarray, count: int) -> np.ndarray:
    """More features, where a path ends too soon: a lasso holds no more features than samples."""
    matrix = paths.sample.matrix
    pulls = np.zeros(len(matrix.columns))
    for products in matrix.product_blocks(paths.residuals_and_curvatures()[0]):
        pulls = np.maximum(pulls, np.abs(products).max(axis=0) * paths.sample.scales)
    pulls = pulls[matrix.n_free :]
    pulls[entered] = -1
    return best_first(pulls, min(count, matrix.n_features) - len(entered))

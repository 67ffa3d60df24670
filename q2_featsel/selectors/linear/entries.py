"""The order in which features enter a path, or several paths that compete."""

from dataclasses import dataclass

import numpy as np

from q2_featsel.selectors.linear.path import STRETCH, History, Path, Stretch, advance, tie_keys
from q2_featsel.selectors.linear.scores import best_first

LOWEST = 1e-4  # The last strength tried, as a share of the first.


@dataclass
class Entries:
    """(feature, outcome) pairs, first to enter first."""

    features: np.ndarray
    outcomes: np.ndarray
    strengths: np.ndarray


def first_entries(
    paths: list[Path],
    outcomes: np.ndarray,
    count: int,
    step: float,
    tolerance: float,
    history: History | None = None,
) -> Entries:
    """Lower one strength for all the paths until `count` pairs have entered, or the paths end.

    Path i belongs to `outcomes[i]`; an outcome with several classes has a path for each.
    With a `history`, every path moves at every step, and their stretches are added to it.
    """
    n_features = paths[0].sample.matrix.n_features
    top = max(path.strength for path in paths)
    grid = top * step ** np.arange(1, np.log(LOWEST) / np.log(step) if top > 0 else 0)
    entered: dict[int, float] = {}
    while len(grid) and len(entered) < count:
        length = _stretch_length(grid, paths, count) if not entered else STRETCH
        strengths, grid = grid[:length], grid[length:]
        # A path waits until the common strength has come down to its own first feature.
        moving = [i for i, p in enumerate(paths) if p.strength > strengths[-1] and not p.saturated]
        if history is not None and moving:
            moving = list(range(len(paths)))
        stretches = advance([paths[i] for i in moving], strengths, tolerance)
        for i, stretch in zip(moving, stretches, strict=True):
            features, points = _entry_points(stretch)
            pairs = outcomes[i] * n_features + features
            for pair, point in zip(pairs.tolist(), points.tolist(), strict=True):
                entered[pair] = max(point, entered.get(pair, 0.0))
        if history is not None and moving:
            history.append([stretch.slim() for stretch in stretches])

    pairs, points = np.array(list(entered), np.int64), np.array(list(entered.values()))
    # Rounding lets the seed, and not the last bits of a sum, decide between equals.
    order = np.lexsort((tie_keys(pairs, paths[0].tie_seed), -np.round(np.log(points), 5)))[:count]
    return Entries(pairs[order] % n_features, pairs[order] // n_features, points[order])


def _stretch_length(grid: np.ndarray, paths: list[Path], count: int) -> int:
    """No further than where `count` paths have each had their first entry."""
    if len(paths) < count:
        return STRETCH
    enough = sorted(path.strength for path in paths)[-count]
    return min(STRETCH, 1 + int(np.count_nonzero(grid >= enough)))


def _entry_points(stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
    """The features that enter in a stretch, and the strengths at which they do, interpolated."""
    inside = stretch.coefficients != 0
    new = np.flatnonzero(inside.any(axis=0) & ~inside[0])
    after = inside[:, new].argmax(axis=0)
    high, low = stretch.strengths[after - 1], stretch.strengths[after]
    short = np.maximum(-stretch.excesses[after - 1, new + stretch.n_free], 0)
    beyond = np.maximum(stretch.excesses[after, new + stretch.n_free], 1e-300)
    return stretch.features[new], high + (low - high) * short / (short + beyond)


def nearest_to_entering(paths: list[Path], entered: np.ndarray, count: int) -> np.ndarray:
    """More features, where a path ends too soon: a lasso holds no more features than samples."""
    matrix = paths[0].sample.matrix
    residuals = [path.residual_and_curvature()[0] for path in paths]
    pulls = np.zeros(matrix.n_features)
    for path, products in zip(paths, matrix.products(residuals), strict=True):
        pulls = np.maximum(pulls, path.pulls(products)[matrix.n_free :])
    pulls[entered] = -1
    return best_first(pulls, min(count, matrix.n_features) - len(entered))

"""The choice of a lasso's strength by cross-validation."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from q2_featsel.runtime import map_threads, progress
from q2_featsel.selectors.linear.matrix import Sample
from q2_featsel.selectors.linear.path import (
    ROUGH,
    History,
    Path,
    advance,
    start,
    stretches_of,
)
from q2_featsel.selectors.linear.task import Task

N_STRENGTHS = 100
PATIENCE = 10  # Strengths tried beyond the best one, at least, before giving up.
MOST_DEVIANCE = -2 * np.log(1e-5)  # One confidently wrong prediction must not decide everything.


def held_out_loss(path: Path, predictions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The summed deviance or squared error on these rows, for each row of predictions."""
    target, predictions = path.target[rows], predictions[..., rows]
    if path.model.logistic:
        deviance = 2 * np.logaddexp(0, (1 - 2 * target) * predictions)
        return np.minimum(deviance, MOST_DEVIANCE).sum(axis=-1)
    return ((target - predictions) ** 2).sum(axis=-1)


@dataclass
class Curve:
    """The mean held-out loss at each strength tried, and its standard error."""

    strengths: np.ndarray
    loss: np.ndarray
    error: np.ndarray

    def chosen(self, rule: str) -> int:
        """Never the first strength, at which no feature has entered."""
        best = 1 + int(self.loss[1:].argmin())
        if rule == "1se":
            return 1 + int((self.loss[1:] <= self.loss[best] + self.error[best]).argmax())
        return best


def cross_validate(task: Task, paths: list[Path], history: History, folds: np.ndarray) -> Curve:
    """Lower the strength in all folds together, until the held-out loss has clearly turned up.

    `paths`, on all the samples, move along with them and leave their stretches in `history`.
    """
    matrix, n_jobs = task.matrix, task.problem.n_jobs
    held_out = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    sizes = np.array([len(rows) for rows in held_out])

    def begin(fold: int) -> list[Path]:
        return start(Sample(matrix, folds != fold), task.targets, paths[0].model)

    fits = [paths, *map_threads(begin, np.unique(folds), n_jobs)]
    lowest = 1e-4 if matrix.n_samples > matrix.n_features else 1e-2
    grid = max(path.strength for path in paths) * np.geomspace(1, lowest, N_STRENGTHS)
    means = np.empty((len(sizes), 0))
    for strengths in stretches_of(grid):
        step = partial(advance, strengths=strengths, tolerance=ROUGH)
        whole, *parts = map_threads(step, fits, n_jobs)
        history.append([stretch.slim() for stretch in whole])
        sums = [
            np.mean(
                [held_out_loss(p, s.predictions[1:], rows) for p, s in zip(*fit, strict=True)], 0
            )
            for rows, *fit in zip(held_out, fits[1:], parts, strict=True)
        ]
        means = np.hstack([means, np.array(sums) / sizes[:, None]])
        loss = np.average(means, axis=0, weights=sizes)
        error = np.sqrt(np.average((means - loss) ** 2, axis=0, weights=sizes) / (len(sizes) - 1))
        best = int(loss.argmin())
        progress(f"Strength {len(loss)} of at most {N_STRENGTHS}: held-out loss {loss[-1]:.4g}")
        turned_up = len(loss) - best > PATIENCE and loss[-1] > loss[best] + error[best]
        if turned_up or all(path.saturated for path in paths):
            break
    # The final model rests on the folds' fits too.
    paths[0].converged = all(path.converged for fit in fits for path in fit)
    return Curve(grid[: len(loss)], loss, error)

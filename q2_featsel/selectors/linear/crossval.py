"""The choice of a lasso's lambda by cross-validation."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np

from q2_featsel.runtime import Defer, progress
from q2_featsel.selectors.linear.advance import advance, start
from q2_featsel.selectors.linear.matrix import WeightedMatrix
from q2_featsel.selectors.linear.path import ROUGH, Paths, Segment, segments_of

N_LAMBDAS = 100
PATIENCE = 10  # Lambdas tried beyond the best one, at least, before giving up.
# On a tuning path no gradient needs to be nearer to optimal than 2e-4 of the target's deviation.
# glmnet's default threshold comes to about 3e-4. The chosen model is solved again, tightly.
LOOSER_FLOOR = 20


def _for_tuning(paths: Paths) -> Paths:
    looser = copy(paths)
    looser.tolerance_floor = paths.tolerance_floor * LOOSER_FLOOR
    return looser


@dataclass
class Curve:
    """The mean held-out loss at each lambda tried, and its standard error."""

    lambdas: np.ndarray
    loss: np.ndarray
    error: np.ndarray

    def chosen(self, rule: str) -> int:
        """Never the first lambda, at which no feature has entered."""
        best = 1 + int(self.loss[1:].argmin())
        if rule == "1se":
            return 1 + int((self.loss[1:] <= self.loss[best] + self.error[best]).argmax())
        return best


class CrossValidation:
    """Lowers the lambda in all folds together, until the held-out loss has clearly turned up.

    While the last fold finishes a segment, the other threads start on the next. What is computed
    past the end is never looked at, so threads do not change the result.
    """

    def __init__(self, paths: Paths, folds: np.ndarray, defer: Defer, n_threads: int) -> None:
        matrix = paths.weighted.matrix
        lowest = 1e-4 if matrix.n_samples > matrix.n_features else 1e-2
        self.grid = paths.lambdas.max() * np.geomspace(1, lowest, N_LAMBDAS)
        self.paths, self.defer, self.n_ahead = paths, defer, n_threads - 1
        self.weights, names = paths.weighted.weights[: len(folds)], np.unique(folds)
        self.sizes = np.bincount(folds, self.weights)[names]
        self.fits = [self._on_all_samples(), *(self._on_fold(folds == name) for name in names)]
        self.waits = [defer(next, fit, None) for fit in self.fits]

    def run(self, history: list[Segment]) -> Curve:
        """The segments on all the samples are added to `history`."""
        sizes, means = self.sizes, np.empty((len(self.sizes), 0))
        for _ in segments_of(self.grid):
            (segment, saturated), *parts = self._next_round()
            history.append(segment)
            sums, converged = zip(*parts, strict=True)
            means = np.hstack([means, np.array(sums) / sizes[:, None]])
            loss = sizes @ means / sizes.sum()
            error = np.sqrt(sizes @ (means - loss) ** 2 / sizes.sum() / (len(sizes) - 1))
            best = int(loss.argmin())
            progress(f"Lambda {len(loss)} of at most {N_LAMBDAS}: held-out loss {loss[-1]:.4g}")
            if saturated or (len(loss) - best > PATIENCE and loss[-1] > loss[best] + error[best]):
                break
        # The final model rests on all of these fits.
        all_converged = all(converged) and all(each.converged.all() for each in history)
        self.paths.each_converged = self.paths.each_converged & all_converged
        return Curve(self.grid[: len(loss)], loss, error)

    def _next_round(self) -> list:
        waits = self.waits + [self.defer(next, fit, None) for fit in self.fits[len(self.waits) :]]
        results, self.waits = [], []
        for fit, wait in zip(self.fits, waits, strict=True):
            results.append(wait())
            if len(self.waits) < self.n_ahead:
                self.waits.append(self.defer(next, fit, None))
        return results

    def _on_all_samples(self) -> Iterator[tuple[Segment, bool]]:
        paths = _for_tuning(self.paths)
        for lambdas in segments_of(self.grid):
            yield advance(paths, lambdas, ROUGH).slim(), bool(paths.saturated.all())

    def _on_fold(self, held_out: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
        whole = self.paths
        weighted = WeightedMatrix(whole.weighted.matrix, self.weights * ~held_out)
        paths = _for_tuning(start(weighted, whole.targets[:, : len(held_out)], whole.model))
        for lambdas in segments_of(self.grid):
            predictions = advance(paths, lambdas, ROUGH).predictions[1:]
            yield paths.held_out_loss(predictions, self.weights * held_out), paths.converged

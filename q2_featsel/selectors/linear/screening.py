"""The two steps of sure independence screening: screen given a model, and refit."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from q2_featsel.runtime import checkpoint
from q2_featsel.selectors.linear.matrix import WeightedMatrix
from q2_featsel.selectors.linear.path import ROUGH, Model, Paths, Segment, segments_of
from q2_featsel.selectors.linear.scores import basis, best_first, precisions, score_tests

GRID = 0.85 ** np.arange(1, 46)  # Lambdas, as shares of the one at which a feature first enters.
# Where score tests are not exact, this many on each side of the cut get an exact fit.
CLOSE_CALLS = 10


class Screen:
    """Fits of chosen features to each target. A model has a path for each."""

    def __init__(self, weighted: WeightedMatrix, targets: np.ndarray, model: Model) -> None:
        self.weighted, self.matrix, self.model = weighted, weighted.matrix, model
        self.nulls = Paths(weighted, targets, model)
        self.converged = self.nulls.converged

    def unpenalised(self, features: np.ndarray, start: Paths | None = None) -> Paths:
        """The model of these features, with only the ridge that keeps it finite."""
        paths = copy(start or self.nulls)
        paths.lambdas = np.zeros(len(paths))
        paths.keep_only(features)
        paths.accept(self._solve(paths, np.empty(0)))
        return paths

    def entry_lambda(self, features: np.ndarray, model: Paths) -> float:
        """The lambda at which the first of these features would enter the model."""
        residuals = model.residuals_and_curvatures()[0]
        return float(
            np.abs(self._columns(features + self.matrix.n_free) @ residuals.T).max(initial=0)
        )

    def penalised(self, features: np.ndarray, lambdas: np.ndarray) -> Iterator[Paths]:
        """The penalised model of these features at each lambda."""
        paths = copy(self.nulls)
        paths.lambdas = np.full(len(paths), lambdas[0] * 10)
        paths.keep_only(features)
        for part in segments_of(lambdas):
            segment = self._solve(paths, part)
            for row in range(1, len(part) + 1):
                paths.accept(segment, row)
                yield copy(paths)

    def pruned(self, model: Paths, lambda_: float) -> Paths:
        """The penalised model nearest to an unpenalised one. Its weakest features leave."""
        paths = copy(model)
        paths.accept(self._solve(paths, np.array([lambda_])))
        return paths

    def gains(self, model: Paths) -> np.ndarray:
        """Each feature's score given an unpenalised model, summed over the targets."""
        gains, working = np.zeros(self.matrix.n_features), model.working
        in_model = model.active | (working.columns < working.n_free)
        residuals, curvatures = model.residuals_and_curvatures()
        for path, (residual, weights) in enumerate(zip(residuals, curvatures, strict=True)):
            fitted = working.columns[in_model & (working.paths == path)]
            span = basis(self.matrix, fitted, weights, self.model.ridge)
            precision = precisions(self.matrix, span, weights, self.model.ridge)
            skewed = not self.model.loss.quadratic
            gains += score_tests(self.matrix, residual, weights, precision, skewed)
        return gains

    def best_additions(self, model: Paths, count: int) -> np.ndarray:
        """The features that would most raise the likelihood of an unpenalised model, best first."""
        inside, gains = model.features, self.gains(model)
        gains[inside] = -1
        n_outside = len(gains) - len(inside)
        order = best_first(gains, min(count + CLOSE_CALLS, n_outside))
        if not self.model.loss.quadratic and count < n_outside:
            close = order[max(0, count - CLOSE_CALLS) :]
            fits = (self.unpenalised(np.append(inside, feature), model) for feature in close)
            values = np.array([fit.ridged_loss() for fit in fits])
            close[:] = close[np.argsort(values.astype(np.float32), kind="stable")]
        return order[:count]

    def ranking(self, features: np.ndarray, model: Paths) -> np.ndarray:
        """An unpenalised model's features, the one that it could least spare first.

        They are dropped one by one by Wald's test, so that each prefix is a good model itself.
        """
        n_free = self.matrix.n_free
        rows = self._columns(np.concatenate([np.arange(n_free), features + n_free]))
        inverses = []
        for weights in model.residuals_and_curvatures()[1]:
            centred = rows - (rows @ weights / weights.sum())[:, None]
            hessian = (centred * weights) @ centred.T + self.model.ridge * np.eye(len(rows))
            inverses.append(np.linalg.inv(hessian)[n_free:, n_free:])
        inverse, beta = np.array(inverses), model.coefficients(features)
        left, dropped = list(range(len(features))), []
        while left:
            checkpoint()
            wald = (beta[:, left] ** 2 / inverse[:, left, left]).sum(axis=0)
            weakest = left.pop(int(wald.argmin()))
            dropped.append(weakest)
            column = inverse[:, weakest] / inverse[:, weakest, weakest, None]
            beta -= column * beta[:, weakest, None]
            inverse -= column[:, :, None] * inverse[:, None, weakest]
        return features[dropped[::-1]]

    def _columns(self, columns: np.ndarray) -> np.ndarray:
        """One in each row, on the scale of the coefficients."""
        return self.matrix.dense(columns) * self.weighted.scales[columns, None]

    def _solve(self, paths: Paths, lambdas: np.ndarray) -> Segment:
        segment = paths.solve(lambdas, ROUGH / 10)
        self.converged &= bool(segment.converged.all())
        return segment

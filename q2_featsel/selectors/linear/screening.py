"""The two steps of sure independence screening: screen given a model, and refit."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from q2_featsel.runtime import checkpoint
from q2_featsel.selectors.linear.matrix import Sample
from q2_featsel.selectors.linear.path import ROUGH, Model, Path, Stretch, features_of, stretches_of
from q2_featsel.selectors.linear.scores import basis, best_first, precisions, score_tests

GRID = 0.85 ** np.arange(1, 46)  # Strengths, as shares of the one at which a feature first enters.
CLOSE_CALLS = 10  # This many on each side of the cut get an exact logistic fit.


class Screen:
    """Fits of chosen features to each target. A model is a list of paths, one for each."""

    def __init__(self, sample: Sample, targets: np.ndarray, model: Model) -> None:
        self.sample, self.matrix, self.model = sample, sample.matrix, model
        self.nulls = [Path(sample, target, model) for target in targets]
        self.converged = all(null.converged for null in self.nulls)

    def unpenalised(self, features: np.ndarray, starts: list[Path] | None = None) -> list[Path]:
        """The model of these features, with only the ridge that keeps it finite."""
        paths = [copy(path) for path in starts or self.nulls]
        for path in paths:
            path.strength = 0.0
            path.keep_only(features + path.n_free)
            path.accept(self._solve(path, np.empty(0)))
        return paths

    def entry_strength(self, features: np.ndarray, model: list[Path]) -> float:
        """The strength at which the first of these features would enter the model."""
        residuals = np.array([path.residual_and_curvature()[0] for path in model])
        return float(
            np.abs(self.matrix.dense(features + self.matrix.n_free) @ residuals.T).max(initial=0)
        )

    def penalised(self, features: np.ndarray, strengths: np.ndarray) -> Iterator[list[Path]]:
        """The penalised model of these features at each strength."""
        paths = [copy(null) for null in self.nulls]
        for path in paths:
            path.strength = strengths[0] * 10
            path.work_on(features + path.n_free)
        for part in stretches_of(strengths):
            stretches = [self._solve(path, part) for path in paths]
            for row in range(1, len(part) + 1):
                for path, stretch in zip(paths, stretches, strict=True):
                    path.accept(stretch, row)
                yield [copy(path) for path in paths]

    def pruned(self, model: list[Path], strength: float) -> list[Path]:
        """The penalised model nearest to an unpenalised one. Its weakest features leave."""
        paths = [copy(path) for path in model]
        for path in paths:
            path.accept(self._solve(path, np.array([strength])))
        return paths

    def gains(self, model: list[Path]) -> np.ndarray:
        """Each feature's score given an unpenalised model, summed over the targets."""
        gains = np.zeros(self.matrix.n_features)
        for path in model:
            residual, weights = path.residual_and_curvature()
            fitted = np.concatenate([path.columns[: path.n_free], path.active])
            span = basis(self.matrix, fitted, weights, self.model.ridge)
            precision = precisions(self.matrix, span, weights, self.model.ridge)
            tests = score_tests(
                self.matrix, residual[None], weights, precision, path.model.logistic
            )
            gains += next(tests)
        return gains

    def best_additions(self, model: list[Path], count: int) -> np.ndarray:
        """The features that would most raise the likelihood of an unpenalised model, best first."""
        inside, gains = features_of(model), self.gains(model)
        gains[inside] = -1
        n_outside = len(gains) - len(inside)
        order = best_first(gains, min(count + CLOSE_CALLS, n_outside))
        if self.model.logistic and count < n_outside:
            close = order[max(0, count - CLOSE_CALLS) :]
            fits = (self.unpenalised(np.append(inside, feature), model) for feature in close)
            values = np.array([sum(path.ridged_loss() for path in fit) for fit in fits])
            close[:] = close[np.argsort(values.astype(np.float32), kind="stable")]
        return order[:count]

    def ranking(self, features: np.ndarray, model: list[Path]) -> np.ndarray:
        """An unpenalised model's features, the one that it could least spare first.

        They are dropped one by one by Wald's test, so that each prefix is a good model itself.
        """
        n_free = self.matrix.n_free
        rows = self.matrix.dense(np.concatenate([np.arange(n_free), features + n_free]))
        inverses, betas = [], []
        for path in model:
            weights = path.residual_and_curvature()[1]
            centred = rows - (rows @ weights / weights.sum())[:, None]
            hessian = (centred * weights) @ centred.T + self.model.ridge * np.eye(len(rows))
            inverses.append(np.linalg.inv(hessian)[n_free:, n_free:])
            betas.append(path.coefficients(features))
        inverse, beta = np.array(inverses), np.array(betas)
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

    def _solve(self, path: Path, strengths: np.ndarray) -> Stretch:
        stretch = path.solve(strengths, ROUGH / 10)
        self.converged &= bool(stretch.converged.all())
        return stretch

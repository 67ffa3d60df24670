"""All that differs between the losses that a linear model may minimise."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import expit

MOST_DEVIANCE = -2 * np.log(1e-5)  # One confidently wrong prediction must not decide everything.


class LossFunction(ABC):
    """Targets and predictions are arrays of paths by samples. A path's loss is a weighted mean."""

    name: ClassVar[str]
    held_out_name: ClassVar[str]
    # The solver's kernel has the two losses built in. For this one, score tests are exact.
    quadratic: ClassVar[bool]
    # The target of a sample outside the class. Inside, it is 1.
    outside_class: ClassVar[float]
    # SCAD and MCP stop penalising large coefficients, so only a ridge keeps a perfect fit finite.
    ridge: ClassVar[float]
    # A screen of n samples holds n / log(n) features, over this (Fan et al. 2009).
    screen_divisor: ClassVar[int]

    @abstractmethod
    def intercepts(self, means: np.ndarray) -> np.ndarray:
        """Those that predict the targets' means."""

    @abstractmethod
    def gradient_scales(self, spreads: np.ndarray, null_losses: np.ndarray | None) -> np.ndarray:
        """How large gradients can be, from the targets' spreads and any fit of the covariates."""

    @abstractmethod
    def derivatives(
        self, targets: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's residual, and the curvature of its loss."""

    @abstractmethod
    def held_out(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Each sample's loss, as cross-validation counts it."""

    @abstractmethod
    def deviances(self, losses: np.ndarray, null_losses: np.ndarray, n_samples: int) -> np.ndarray:
        """Minus twice each path's log likelihood, up to a constant."""


class Squared(LossFunction):
    name, held_out_name, quadratic = "squared", "mean squared error", True
    outside_class, ridge, screen_divisor = -1.0, 1e-6, 1

    def intercepts(self, means: np.ndarray) -> np.ndarray:
        return means

    def gradient_scales(self, spreads: np.ndarray, null_losses: np.ndarray | None) -> np.ndarray:
        if null_losses is None:
            return spreads
        return np.maximum(np.sqrt(2 * null_losses), 1e-3 * spreads)

    def derivatives(
        self, targets: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return targets - predictions, np.ones(targets.shape)

    def held_out(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (targets - predictions) ** 2

    def deviances(self, losses: np.ndarray, null_losses: np.ndarray, n_samples: int) -> np.ndarray:
        return n_samples * np.log(2 * np.maximum(losses, np.maximum(1e-10 * null_losses, 1e-300)))


class Logistic(LossFunction):
    name, held_out_name, quadratic = "logistic", "deviance", False
    outside_class, ridge, screen_divisor = 0.0, 1e-3, 4

    def intercepts(self, means: np.ndarray) -> np.ndarray:
        return np.log((means + 1e-12) / (1 - means + 1e-12))

    def gradient_scales(self, spreads: np.ndarray, null_losses: np.ndarray | None) -> np.ndarray:
        return np.maximum(spreads, 0.1)

    def derivatives(
        self, targets: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(predictions)
        return targets - chance, np.maximum(chance * (1 - chance), 1e-10)

    def held_out(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.minimum(2 * np.logaddexp(0, (1 - 2 * targets) * predictions), MOST_DEVIANCE)

    def deviances(self, losses: np.ndarray, null_losses: np.ndarray, n_samples: int) -> np.ndarray:
        return 2 * n_samples * losses

"""Penalised fits along a falling strength, a short stretch at a time.

A stretch is solved on a working set: the features in the model and those closest to entering.
At its end all the other features are checked, for many paths in one matrix product, and if any
should have entered the stretch is solved again with them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from q2_featsel.kernels import descent
from q2_featsel.runtime import checkpoint
from q2_featsel.selectors.linear.matrix import Sample

PENALTIES = {"scad": descent.SCAD, "mcp": descent.MCP, "lasso": descent.LASSO}
STEP = 0.01 ** (1 / 99)  # A hundred strengths span a factor of a hundred.
STRETCH = 5
MIXERS = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9
ROUGH, TIGHT = 1e-2, 1e-5  # How far a gradient may be from optimal, as a share of the penalty.
# A fit is given up after so many Newton steps, or passes over its working set, for one strength.
MAX_STEPS, MAX_PASSES = 1000, 3000
WORK_PER_CALL = 2e8  # Cells that the solver visits before it pauses, so that Ctrl-C is heard.


@dataclass(frozen=True)
class Model:
    logistic: bool
    l1_ratio: float = 1.0
    penalty: str = "lasso"
    ridge: float = 0.0


@dataclass
class Stretch:
    """Solutions, one in each row. Row 0 is where the stretch began."""

    strengths: np.ndarray
    columns: np.ndarray  # The covariates, then the working set.
    betas: np.ndarray  # Standardised coefficients of those, then the intercept.
    excesses: np.ndarray
    predictions: np.ndarray
    losses: np.ndarray
    converged: np.ndarray
    residual: np.ndarray  # Weighted, at the last strength.
    n_free: int

    @property
    def features(self) -> np.ndarray:
        """The working set, as indices of features."""
        return self.columns[self.n_free :] - self.n_free

    @property
    def coefficients(self) -> np.ndarray:
        return self.betas[:, self.n_free : -1]

    def coefficients_for(self, features: np.ndarray) -> np.ndarray:
        return _looked_up(self.coefficients, self.features, features)

    def slim(self) -> "Stretch":
        """A copy to keep, without anything as long as the samples."""
        return replace(self, predictions=np.empty((len(self.strengths), 0)), residual=np.empty(0))


# For each stretch so far, the solutions of each path.
History = list[list[Stretch]]


class Path:
    """One outcome's model on one sample. It starts with the covariates alone."""

    def __init__(self, sample: Sample, target: np.ndarray, model: Model, tie_seed: int = 0) -> None:
        self.sample, self.model, self.tie_seed = sample, model, tie_seed
        self.target = sample.matrix.pad(target)
        self.n_free = sample.matrix.n_free
        self.columns = sample.matrix.columns[: self.n_free]
        self.beta = np.zeros(self.n_free + 1)
        self.strength = 0.0
        self.converged = True

        mean = float(sample.weights @ self.target)
        deviation = np.sqrt(sample.weights @ (self.target - mean) ** 2) + 1e-6 * abs(mean)
        # Below a penalty of this size, the tolerance stops shrinking with it.
        self.faint = 1e-3 * max(deviation, 0.1 * model.logistic)
        self.beta[-1] = np.log((mean + 1e-12) / (1 - mean + 1e-12)) if model.logistic else mean
        self.null = self.solve(np.empty(0), TIGHT)
        self.accept(self.null)
        if not model.logistic:
            self.faint = max(1e-3 * np.sqrt(2 * self.loss), 1e-3 * self.faint)

    def solve(self, strengths: np.ndarray, tolerance: float) -> Stretch:
        """Go on to these strengths, on the working set alone, without moving the path."""
        strengths = np.concatenate([[self.strength], strengths])
        model, sample = self.model, self.sample
        objective = descent.Objective(
            self.columns, sample.scales[self.columns], self.n_free, sample.weights, self.target,
            model.logistic, PENALTIES[model.penalty], float(model.l1_ratio), float(model.ridge),
        )  # fmt: skip
        tolerances = tolerance * np.maximum(model.l1_ratio * strengths, self.faint)
        rows, width, height = len(strengths), len(self.columns), len(self.target)
        betas, excesses = np.empty((rows, width + 1)), np.empty((rows, width))
        predictions, residual = np.empty((rows, height)), np.empty(height)
        losses, converged = np.empty(rows), np.empty(rows, bool)
        betas[0] = self.beta
        # A path that has failed once would fail on, slowly.
        work_left = WORK_PER_CALL + MAX_PASSES * rows * width * height * self.converged
        row = 0
        while row < rows:
            checkpoint()
            steps = MAX_STEPS if work_left > 0 else 1
            row = descent.descend(
                sample.matrix.packed, objective, strengths, tolerances, row, steps, WORK_PER_CALL,
                betas, excesses, predictions, losses, converged, residual,
            )  # fmt: skip
            work_left -= WORK_PER_CALL
        return Stretch(
            strengths, self.columns, betas, excesses, predictions, losses, converged, residual,
            self.n_free,
        )  # fmt: skip

    def accept(self, stretch: Stretch, row: int = -1) -> None:
        self.strength, self.loss = stretch.strengths[row], stretch.losses[row]
        self.columns, self.beta = stretch.columns, stretch.betas[row]
        self.prediction = stretch.predictions[row]
        self.converged &= bool(stretch.converged.all())

    @property
    def active(self) -> np.ndarray:
        """The columns of the features in the model."""
        return self.columns[self.n_free :][self.beta[self.n_free : -1] != 0]

    @property
    def saturated(self) -> bool:
        return bool(self.loss < 1e-3 * self.null.losses[0])

    def coefficients(self, features: np.ndarray) -> np.ndarray:
        """The standardised coefficients of these features."""
        return _looked_up(self.beta[:-1], self.columns - self.n_free, features)

    def ridged_loss(self) -> float:
        return float(self.loss + self.model.ridge * (self.beta[self.n_free : -1] ** 2).sum() / 2)

    def residual_and_curvature(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self.sample.weights
        if not self.model.logistic:
            return weights * (self.target - self.prediction), weights
        chance = expit(self.prediction)
        return weights * (self.target - chance), weights * np.maximum(chance * (1 - chance), 1e-10)

    def work_on(self, candidates: np.ndarray) -> None:
        """Make the working set the model's features and these others."""
        kept = self.beta[:-1] != 0
        kept[: self.n_free] = True
        # Of identical columns the first enters, so their order is left to chance.
        candidates = candidates[np.argsort(tie_keys(candidates, self.tie_seed))]
        self.columns = np.concatenate([self.columns[kept], candidates])
        self.beta = np.concatenate(
            [self.beta[:-1][kept], np.zeros(len(candidates)), self.beta[-1:]]
        )

    def keep_only(self, columns: np.ndarray) -> None:
        """Make these columns the whole working set, dropping any others from the model."""
        kept = np.append(np.isin(self.columns, columns) | (self.columns < self.n_free), True)
        self.beta = self.beta * kept
        self.work_on(np.setdiff1d(columns, self.active))

    def pulls(self, products: np.ndarray) -> np.ndarray:
        """For each feature outside the model, the strength below which it would enter now."""
        pulls = np.abs(products) * self.sample.scales
        pulls[: self.n_free] = pulls[self.active] = 0
        return pulls / self.model.l1_ratio

    def look_ahead(self, pulls: np.ndarray) -> None:
        """Choose the working set for the next stretch."""
        near = np.flatnonzero(pulls > 0.4 * self.strength)
        self.work_on(_strongest(near, pulls, 250 + 3 * len(self.active)))


def tie_keys(items: np.ndarray, seed: int) -> np.ndarray:
    """A seeded hash of each whole number, to sort by."""
    multiplier, shift = (np.uint64(((seed + 1) * odd | 1) % 2**64) for odd in MIXERS)
    return items.astype(np.uint64) * multiplier + shift


def _looked_up(values: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The values, along the last axis, of the wanted features; zero for those not known."""
    found = np.zeros((*values.shape[:-1], len(wanted)))
    _, sources, places = np.intersect1d(known, wanted, assume_unique=True, return_indices=True)
    found[..., places] = values[..., sources]
    return found


def _strongest(columns: np.ndarray, pulls: np.ndarray, most: int) -> np.ndarray:
    """About `most` of the columns: ties stay together."""
    if len(columns) <= most:
        return columns
    own = pulls[columns]
    return columns[own >= np.partition(own, -most)[-most] * (1 - descent.TWINS)]


def start(sample: Sample, targets: np.ndarray, model: Model, tie_seed: int = 0) -> list[Path]:
    """A path for each target, at the strength where its first feature is about to enter."""
    paths = [Path(sample, target, model, tie_seed) for target in targets]
    residuals = [path.null.residual for path in paths]
    for path, products in zip(paths, sample.matrix.products(residuals), strict=True):
        pulls = path.pulls(products)
        # A target that is constant, or fixed by the covariates, stays at strength zero.
        if (top := float(pulls.max())) * model.l1_ratio > path.faint / 10:
            path.strength = top
            path.look_ahead(pulls)
    return paths


def advance(paths: Sequence[Path], strengths: np.ndarray, tolerance: float) -> list[Stretch]:
    """Move paths that share a sample through these strengths."""
    stretches = {}
    pending = list(paths)
    while pending:
        for path in pending:
            stretches[path] = path.solve(strengths, tolerance)
        residuals = [stretches[path].residual for path in pending]
        checks = zip(pending, paths[0].sample.matrix.products(residuals), strict=True)
        pending = [
            path for path, found in checks if not _settle(path, stretches[path], found, tolerance)
        ]
    return [stretches[path] for path in paths]


def _settle(path: Path, stretch: Stretch, products: np.ndarray, tolerance: float) -> bool:
    """Accept the stretch, or widen the working set by the features that it overlooked."""
    before = path.active
    outside = path.pulls(products)
    known = outside[path.columns]
    outside[path.columns] = 0
    strength = stretch.strengths[-1]
    if outside.max() > strength + tolerance * max(strength, path.faint / path.model.l1_ratio):
        missed = _strongest(np.flatnonzero(outside > 0.9 * strength), outside, len(path.columns))
        path.work_on(np.concatenate([np.setdiff1d(path.columns[path.n_free :], before), missed]))
        return False
    path.accept(stretch)
    outside[path.columns] = known
    outside[before] = strength  # Those that have just left may come back.
    outside[path.active] = 0
    path.look_ahead(outside)
    return True


def stretches_of(strengths: np.ndarray) -> list[np.ndarray]:
    return [strengths[first : first + STRETCH] for first in range(0, len(strengths), STRETCH)]


def features_of(paths: Sequence[Path]) -> np.ndarray:
    """The features with a coefficient in any of the paths, in order of id."""
    return np.unique(np.concatenate([path.active - path.n_free for path in paths]))


def coefficients_of(paths: Sequence[Path], features: np.ndarray) -> np.ndarray:
    return np.array([path.coefficients(features) for path in paths])

"""Penalised fits of several targets on one sample, each on its own working set of columns.

The paths of a batch are solved in one call: Python between the calls would hold up other threads.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from q2_featsel.kernels import descent
from q2_featsel.runtime import checkpoint
from q2_featsel.selectors.linear.matrix import Sample
from q2_featsel.selectors.linear.working_set import WorkingSet

PENALTIES = {"scad": descent.SCAD, "mcp": descent.MCP, "lasso": descent.LASSO}
STEP = 0.01 ** (1 / 99)  # A hundred strengths span a factor of a hundred.
STRETCH = 5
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
    """Solutions at a few strengths, one in each row. Row 0 is where the stretch began."""

    working: WorkingSet
    moved: np.ndarray  # For each path. The others keep their solution in every row.
    strengths: np.ndarray  # Rows by paths.
    betas: np.ndarray  # Rows by the working set's pairs; standardised.
    excesses: np.ndarray  # The same.
    predictions: np.ndarray  # Rows by paths by samples, of the paths that moved.
    losses: np.ndarray  # Rows by paths.
    converged: np.ndarray  # The same.
    residuals: np.ndarray  # Paths by samples: weighted, at the last strength.

    def slim(self) -> "Stretch":
        """A copy to keep, without anything as long as the samples."""
        empty = np.empty((*self.strengths.shape, 0))
        return replace(self, predictions=empty, residuals=empty[0])

    def widened(self, working: WorkingSet) -> "Stretch":
        """The same solutions on a working set that holds more."""
        betas, excesses = (
            self.working.looked_up(values, working.pairs) for values in (self.betas, self.excesses)
        )
        return replace(self, working=working, betas=betas, excesses=excesses)


class Paths:
    """A model of each target, starting with the covariates alone.

    No method changes an array in place, so a shallow copy keeps a model as it is.
    """

    def __init__(
        self, sample: Sample, targets: np.ndarray, model: Model, tie_seed: int = 0
    ) -> None:
        self.sample, self.model, self.tie_seed = sample, model, tie_seed
        self.targets = sample.matrix.pad(targets)
        self.working = WorkingSet.of_features(sample, len(targets), np.empty(0, int), tie_seed)
        self.strengths, self.losses = np.zeros(len(targets)), np.zeros(len(targets))
        self.sound = np.ones(len(targets), bool)  # Whether each path has always converged.

        means = self.targets @ sample.weights
        deviations = np.sqrt((self.targets - means[:, None]) ** 2 @ sample.weights)
        # Below a penalty of this size, the tolerance stops shrinking with it.
        self.faint = 1e-3 * np.maximum(deviations + 1e-6 * abs(means), 0.1 * model.logistic)
        self.beta = np.zeros(len(self.working.pairs))
        intercepts = np.log((means + 1e-12) / (1 - means + 1e-12)) if model.logistic else means
        self.beta[self.working.starts[1:] - 1] = intercepts
        self.null = self.solve(np.empty(0), TIGHT)
        self.accept(self.null)
        if not model.logistic:
            self.faint = np.maximum(1e-3 * np.sqrt(2 * self.losses), 1e-3 * self.faint)

    def __len__(self) -> int:
        return len(self.targets)

    def solve(
        self, strengths: np.ndarray, tolerance: float, moving: np.ndarray | None = None
    ) -> Stretch:
        """Go on to these strengths, on the working set alone, without moving the paths."""
        moving = np.ones(len(self), bool) if moving is None else moving
        rows = len(strengths) + 1
        own_strengths = self.strengths[None].repeat(rows, 0)
        own_strengths[1:, moving] = strengths[:, None]
        stretch = Stretch(
            self.working,
            moving,
            own_strengths,
            betas=self.beta[None].repeat(rows, 0),
            excesses=np.zeros((rows, len(self.beta))),
            predictions=np.empty((rows, *self.targets.shape)),
            losses=self.losses[None].repeat(rows, 0),
            converged=np.ones((rows, len(self)), bool),
            residuals=np.empty(self.targets.shape),
        )
        self.solve_into(stretch, tolerance, moving.nonzero()[0])
        return stretch

    def solve_into(self, stretch: Stretch, tolerance: float, which: np.ndarray) -> None:
        """Overwrite these paths' part of a stretch, starting from its first row."""
        model, working = self.model, stretch.working
        objective = descent.Objective(
            working.columns, working.scales, working.lots, working.n_free, self.sample.weights,
            model.logistic, PENALTIES[model.penalty], float(model.l1_ratio), float(model.ridge),
        )  # fmt: skip
        tolerances = tolerance * np.maximum(model.l1_ratio * stretch.strengths, self.faint)
        widths = working.starts[1:] - working.starts[:-1]
        rows, height = len(tolerances), self.targets.shape[1]
        scratch = descent.scratch(int(widths.max()), height)
        done, path, work_left = 0, -1, 0.0
        while done < rows * len(which):
            checkpoint()
            if path != which[done // rows]:
                path = which[done // rows]
                # A path that has failed once would fail on, slowly.
                allowance = MAX_PASSES * rows * widths[path] * height * self.sound[path]
                work_left = WORK_PER_CALL + allowance
            # Once a path is given up, the next call ends with it.
            steps, last = (MAX_STEPS, len(which)) if work_left > 0 else (1, done // rows + 1)
            done = descent.descend(
                self.sample.matrix.packed, objective, working.starts, self.targets, which[:last],
                stretch.strengths, tolerances, done, steps, WORK_PER_CALL, stretch.betas,
                stretch.excesses, stretch.predictions, stretch.losses, stretch.converged,
                stretch.residuals, *scratch,
            )  # fmt: skip
            work_left -= WORK_PER_CALL

    def accept(self, stretch: Stretch, row: int = -1) -> None:
        self.working, self.beta = stretch.working, stretch.betas[row]
        self.strengths, self.losses = stretch.strengths[row], stretch.losses[row]
        predictions = stretch.predictions[row]
        if not stretch.moved.all():
            predictions = np.where(stretch.moved[:, None], predictions, self.predictions)
        self.predictions: np.ndarray = predictions
        self.sound = self.sound & stretch.converged.all(axis=0)

    def work_on(self, working: WorkingSet) -> None:
        """Whatever this working set lacks leaves the model."""
        self.working, self.beta = working, self.working.looked_up(self.beta, working.pairs)

    def keep_only(self, features: np.ndarray) -> None:
        self.work_on(WorkingSet.of_features(self.sample, len(self), features, self.tie_seed))

    @property
    def converged(self) -> bool:
        return bool(self.sound.all())

    @property
    def active(self) -> np.ndarray:
        """Which of the working set's pairs are features in the model."""
        return self.working.penalised & (self.beta != 0)

    @property
    def features(self) -> np.ndarray:
        return self.working.features_in(self.beta)

    @property
    def saturated(self) -> np.ndarray:
        return self.losses < 1e-3 * self.null.losses[0]

    def coefficients(self, features: np.ndarray) -> np.ndarray:
        """The standardised coefficients: paths by these features."""
        return self.working.for_features(self.beta, features)

    def ridged_loss(self) -> float:
        slopes = self.beta[self.working.penalised]
        return float(self.losses.sum() + self.model.ridge * (slopes @ slopes) / 2)

    def residuals_and_curvatures(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self.sample.weights
        if not self.model.logistic:
            return weights * (self.targets - self.predictions), np.tile(weights, (len(self), 1))
        chance = expit(self.predictions)
        return weights * (self.targets - chance), weights * np.maximum(chance * (1 - chance), 1e-10)


def stretches_of(strengths: np.ndarray) -> list[np.ndarray]:
    return [strengths[first : first + STRETCH] for first in range(0, len(strengths), STRETCH)]

"""Penalised fits of several targets on one matrix, each on its own working set of columns.

The paths of a batch are solved in one call: Python between the calls would hold up other threads.
"""

from dataclasses import dataclass, replace

import numpy as np

from q2_featsel.kernels import descent
from q2_featsel.runtime import checkpoint
from q2_featsel.selectors.linear.loss_functions import LossFunction
from q2_featsel.selectors.linear.matrix import WeightedMatrix
from q2_featsel.selectors.linear.working_set import WorkingSet

PENALTIES = {"scad": descent.SCAD, "mcp": descent.MCP, "lasso": descent.LASSO}
STEP = 0.01 ** (1 / 99)  # A hundred lambdas span a factor of a hundred.
SEGMENT_LENGTH = 5
ROUGH, TIGHT = 1e-2, 1e-5  # How far a gradient may be from optimal, as a share of the penalty.
# A fit is given up after so many Newton steps, or passes over its working set, for one lambda.
MAX_STEPS, MAX_PASSES = 1000, 3000
WORK_PER_CALL = 2e8  # Entries that the solver visits before it pauses, so that Ctrl-C can act.


@dataclass(frozen=True)
class Model:
    loss: LossFunction
    l1_ratio: float = 1.0
    penalty: str = "lasso"
    ridge: float = 0.0


@dataclass
class Segment:
    """Solutions at a few lambdas, one in each row. Row 0 is where the segment began."""

    working: WorkingSet
    moved: np.ndarray  # For each path. The others keep their solution in every row.
    lambdas: np.ndarray  # Rows by paths.
    betas: np.ndarray  # Rows by the working set's pairs; standardised.
    excesses: np.ndarray  # Shaped like `betas`.
    predictions: np.ndarray  # Rows by paths by samples, of the paths that moved.
    losses: np.ndarray  # Rows by paths.
    converged: np.ndarray  # Rows by paths.
    residuals: np.ndarray  # Paths by samples: weighted, at the last lambda.

    def slim(self) -> "Segment":
        """A copy to keep, without anything as long as the samples."""
        empty = np.empty((*self.lambdas.shape, 0))
        return replace(self, predictions=empty, residuals=empty[0])

    def widened(self, working: WorkingSet) -> "Segment":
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
        self, weighted: WeightedMatrix, targets: np.ndarray, model: Model, tie_seed: int = 0
    ) -> None:
        self.weighted, self.model, self.tie_seed = weighted, model, tie_seed
        self.targets = weighted.matrix.pad(targets)
        self.working = WorkingSet.of_features(weighted, len(targets), np.empty(0, int), tie_seed)
        self.lambdas, self.losses = np.zeros(len(targets)), np.zeros(len(targets))
        self.each_converged = np.ones(len(targets), bool)  # Whether each path has always converged.

        means = self.targets @ weighted.weights
        deviations = np.sqrt((self.targets - means[:, None]) ** 2 @ weighted.weights)
        spreads = deviations + 1e-6 * abs(means)
        # Below a penalty of this size, the tolerance stops shrinking with it.
        self.tolerance_floor = 1e-3 * model.loss.gradient_scales(spreads, None)
        self.beta = np.zeros(len(self.working.pairs))
        self.beta[self.working.starts[1:] - 1] = model.loss.intercepts(means)
        self.null = self.solve(np.empty(0), TIGHT)
        self.accept(self.null)
        self.tolerance_floor = 1e-3 * model.loss.gradient_scales(spreads, self.losses)

    def __len__(self) -> int:
        return len(self.targets)

    def solve(
        self, lambdas: np.ndarray, tolerance: float, moving: np.ndarray | None = None
    ) -> Segment:
        """Go on to these lambdas, on the working set alone, without moving the paths."""
        moving = np.ones(len(self), bool) if moving is None else moving
        rows = len(lambdas) + 1
        own_lambdas = self.lambdas[None].repeat(rows, 0)
        own_lambdas[1:, moving] = lambdas[:, None]
        segment = Segment(
            self.working,
            moving,
            own_lambdas,
            betas=self.beta[None].repeat(rows, 0),
            excesses=np.zeros((rows, len(self.beta))),
            predictions=np.empty((rows, *self.targets.shape)),
            losses=self.losses[None].repeat(rows, 0),
            converged=np.ones((rows, len(self)), bool),
            residuals=np.empty(self.targets.shape),
        )
        self.solve_into(segment, tolerance, moving.nonzero()[0])
        return segment

    def solve_into(self, segment: Segment, tolerance: float, which: np.ndarray) -> None:
        """Overwrite these paths' part of a segment, starting from its first row."""
        model, working = self.model, segment.working
        objective = descent.Objective(
            working.columns, working.scales, working.tie_keys, working.n_free,
            self.weighted.weights, not model.loss.quadratic, PENALTIES[model.penalty],
            float(model.l1_ratio), float(model.ridge),
        )  # fmt: skip
        tolerances = tolerance * np.maximum(model.l1_ratio * segment.lambdas, self.tolerance_floor)
        widths = working.starts[1:] - working.starts[:-1]
        rows, height = len(tolerances), self.targets.shape[1]
        scratch = descent.scratch(int(widths.max()), height)
        done, path, work_left = 0, -1, 0.0
        while done < rows * len(which):
            checkpoint()
            if path != which[done // rows]:
                path = which[done // rows]
                # A path that has failed to converge once gets no allowance: it would fail again.
                allowance = MAX_PASSES * rows * widths[path] * height * self.each_converged[path]
                work_left = WORK_PER_CALL + allowance
            # With no work left, give the current path one last step and stop after it.
            steps, last = (MAX_STEPS, len(which)) if work_left > 0 else (1, done // rows + 1)
            done = descent.descend(
                self.weighted.matrix.packed, objective, working.starts, self.targets,
                which[:last], segment.lambdas, tolerances, done, steps, WORK_PER_CALL,
                segment.betas, segment.excesses, segment.predictions, segment.losses,
                segment.converged, segment.residuals, *scratch,
            )  # fmt: skip
            work_left -= WORK_PER_CALL

    def accept(self, segment: Segment, row: int = -1) -> None:
        self.working, self.beta = segment.working, segment.betas[row]
        self.lambdas, self.losses = segment.lambdas[row], segment.losses[row]
        predictions = segment.predictions[row]
        if not segment.moved.all():
            predictions = np.where(segment.moved[:, None], predictions, self.predictions)
        self.predictions: np.ndarray = predictions
        self.each_converged = self.each_converged & segment.converged.all(axis=0)

    def work_on(self, working: WorkingSet) -> None:
        """Whatever this working set lacks leaves the model."""
        self.working, self.beta = working, self.working.looked_up(self.beta, working.pairs)

    def keep_only(self, features: np.ndarray) -> None:
        self.work_on(WorkingSet.of_features(self.weighted, len(self), features, self.tie_seed))

    @property
    def converged(self) -> bool:
        return bool(self.each_converged.all())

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
        residuals, curvatures = self.model.loss.derivatives(self.targets, self.predictions)
        return self.weighted.weights * residuals, self.weighted.weights * curvatures

    def held_out_loss(self, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Summed under these weights, and averaged over the paths."""
        rows = np.flatnonzero(weights)
        losses = self.model.loss.held_out(self.targets[:, rows], predictions[..., rows])
        return (losses @ weights[rows]).mean(axis=-1)


def segments_of(lambdas: np.ndarray) -> list[np.ndarray]:
    return [
        lambdas[first : first + SEGMENT_LENGTH] for first in range(0, len(lambdas), SEGMENT_LENGTH)
    ]

"""What a task hands back. Parts of a run pass between processes as these."""

from dataclasses import dataclass, field

import numpy as np

from q2_featsel.evaluation.scores import Candidate, EvaluationRun


@dataclass(frozen=True)
class FoldTask:
    """One piece of an evaluation, which can run by itself."""

    protocol: str
    repeat: int = 0
    fold: int = 0


@dataclass(frozen=True)
class HeldOut:
    """The samples that were predicted. No model sees any of this."""

    ids: np.ndarray
    units: np.ndarray
    observed: np.ndarray
    # An AUC compares only samples of one stratum.
    strata: np.ndarray
    # For an inner fit, the block of outer folds that chooses by each prediction. For a fit on one
    # cohort, the cohort whose score the prediction counts in.
    used_by: np.ndarray


@dataclass(frozen=True)
class CandidatePredictions:
    """The arrays are candidates by samples by scored classes."""

    # From the features, beyond the covariates. For a number, the covariates' part is added.
    evidence: np.ndarray
    # From features and covariates together, where there are covariates.
    combined: np.ndarray | None = None
    # Of all classes, from the models that calibrate themselves; NaN for the others.
    probabilities: np.ndarray | None = None
    # For two classes, the probability above which a call is 90% specific.
    thresholds: np.ndarray | None = None


@dataclass(frozen=True)
class Signature:
    selector: str
    size: int
    features: list[str]


@dataclass(frozen=True)
class Timing:
    selector: str
    size: int
    seconds: float


@dataclass(frozen=True)
class FoldRecord:
    task: FoldTask
    n_train: int = 0
    n_test: int = 0
    # The grid in order, then the baselines. The next three lists have an entry for each.
    candidates: list[Candidate] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    n_selected: list[int] = field(default_factory=list)
    held_out: HeldOut | None = None
    predictions: CandidatePredictions | None = None
    # What the training samples predict without features: `Family.base` and `Metric.reference`.
    base: list[float] = field(default_factory=list)
    reference: np.ndarray | None = None
    # This fold chooses and calibrates by the inner predictions whose `used_by` is this block.
    block: int = 0
    name: str | None = None
    step: int | None = None
    signatures: list[Signature] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)
    depth_matched: bool = False
    # False where the training samples allowed no model. Such a fold has no score.
    usable: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def samples(self) -> HeldOut:
        assert self.held_out is not None  # Dropped only from records whose scores alone are used.
        return self.held_out

    @property
    def predicted(self) -> CandidatePredictions:
        assert self.predictions is not None
        return self.predictions


@dataclass(frozen=True)
class Part:
    """Some of an evaluation's tasks. The first part also describes the run."""

    number: int
    n_parts: int
    run: EvaluationRun | None
    records: list[FoldRecord]

"""The result of an evaluation: plain tables, and a record of the run."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd

from q2_featsel.evaluation.names import NESTED, SELECT_FIRST, SIGNATURE
from q2_featsel.evaluation.plan import Plan
from q2_featsel.records import to_plain
from q2_featsel.study.record import StudyRecord


@dataclass(frozen=True)
class Candidate:
    """One cell of the grid."""

    selector: str
    size: int
    classifier: str


@dataclass(frozen=True)
class TransferRecord:
    """How well a test table matches the training table, and what was scored on it."""

    samples: int
    left_out: dict[str, list[str]]
    groups: str | None
    features: int
    features_matched: int
    abundance_matched: float
    depth_suspect: bool
    # The features that were scored, and those of them that the test table lacks.
    signature: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    scored: Candidate | None = None


@dataclass(frozen=True)
class Choice:
    """The combination to use, going by all the folds. Its own score is partly luck."""

    best: Candidate
    # The others with the very same score.
    tied: list[Candidate]
    # Of those within a standard error of the best, the one with the fewest features.
    smallest: Candidate


@dataclass(frozen=True, kw_only=True)
class EvaluationRun(StudyRecord):
    """The fields' names are the keys of `run.json`."""

    # The outcome's, which is a key of `METRICS`.
    metric: str
    plan: Plan
    # As they ran: a number gets regressors.
    classifiers: list[str]
    abundance: str
    folds: int
    repeats: int
    # How many inner folds each outer fold chose its combination by; 0 with nothing to choose.
    inner_folds: int
    # The column whose values were held out in turn.
    holdout: str | None
    test: TransferRecord | None
    n_units: int
    n_features: int
    folds_thinned: int = 0
    fold_notes: list[str] = field(default_factory=list)
    choice: Choice | None = None

    @property
    def grid(self) -> list[Candidate]:
        cells = product(self.plan.selectors, self.plan.sizes, self.classifiers)
        return [Candidate(*cell) for cell in cells]

    @property
    def adjusted_for(self) -> list[str]:
        """The covariates that scores are beyond. A held-out cohort needs no adjusting for."""
        return [name for name in self.adjusted.covariates if name != self.holdout]


def _no_rows() -> Any:
    return field(default_factory=lambda: pd.DataFrame(columns=["protocol"]))


@dataclass(frozen=True, eq=False)
class Scores:
    """The tables of an evaluation. Scores are in the column `auc`, or `r2` for a number.

    Attributes
    ----------
    record : EvaluationRun
        The plan, the samples, the adjustments, the choice and notes. `run` is the same as a dict.
    folds : DataFrame
        A row for each protocol, selector, size, classifier, repeat and fold.
    grid : DataFrame
        The same, averaged over repeats and folds. Its best row overstates.
    estimates : DataFrame
        The nested cross-validation estimate and the baselines, each with its 95% interval.
    predictions : DataFrame
        The held-out predictions and probabilities behind `estimates`.
    roc, precision_recall, calibration, confusion : DataFrame
        Their curves, and their counts of true against predicted classes.
    measures : DataFrame
        The Brier score, the calibration slope, average precision, sensitivity at 90%
        specificity, and what the features add to the covariates.
    cohorts : DataFrame
        The score in each held-out cohort, trained on all the others or on one.
    stability, frequencies : DataFrame
        Nogueira's index for each selector and size, and how often each feature was picked.
    learning_curve : DataFrame
        Mean scores by the number of training samples.
    timings : DataFrame
        Processor seconds for one selection. Nothing else differs between equal runs.
    """

    record: EvaluationRun
    folds: pd.DataFrame
    grid: pd.DataFrame
    estimates: pd.DataFrame
    predictions: pd.DataFrame
    roc: pd.DataFrame
    stability: pd.DataFrame
    frequencies: pd.DataFrame
    learning_curve: pd.DataFrame
    timings: pd.DataFrame
    # Format 1 lacks these.
    measures: pd.DataFrame = _no_rows()
    precision_recall: pd.DataFrame = _no_rows()
    calibration: pd.DataFrame = _no_rows()
    confusion: pd.DataFrame = _no_rows()
    cohorts: pd.DataFrame = _no_rows()

    @property
    def run(self) -> dict[str, Any]:
        return to_plain(self.record)

    def estimate(self, model: str = SIGNATURE, protocol: str = NESTED) -> pd.Series | None:
        """One row of `estimates`.

        Parameters
        ----------
        model : {"signature", "all-features", "covariates", "signature-and-covariates"}
        protocol : {"nested", "shuffled", "external"}

        Returns
        -------
        Series or None
            With its `score`, `low` and `high`. None if it was not scored.
        """
        return _first(self.estimates, model=model, protocol=protocol)

    def measure(self, name: str, protocol: str = NESTED) -> pd.Series | None:
        """The first row of `measures` with this name.

        Parameters
        ----------
        name : str
            Such as "brier", "sensitivity" or "added-value".
        protocol : {"nested", "external"}

        Returns
        -------
        Series or None
            With its `score`, `low` and `high`. None if it was not measured.
        """
        return _first(self.measures, measure=name, protocol=protocol)

    @property
    def headline(self) -> pd.Series | None:
        """The nested cross-validation estimate: the score of what each training fold chose."""
        return self.estimate()

    @property
    def selection_bias(self) -> float:
        """How much `select_first` raises the signatures' mean score; NaN if it was not run."""
        signatures = self.grid[self.grid["selector"].isin(self.record.plan.selectors)]
        means = signatures.groupby("protocol")[self.record.metric].mean()
        return float(means.get(SELECT_FIRST, float("nan")) - means[NESTED])

    @property
    def selected_anything(self) -> bool:
        """Whether any fold had a signature at all."""
        return bool(self.stability["n_selected"].any())


def _first(rows: pd.DataFrame, **values: str) -> pd.Series | None:
    for column, value in values.items():
        rows = rows[rows[column] == value] if len(rows) else rows
    return rows.iloc[0] if len(rows) else None

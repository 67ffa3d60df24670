"""For each kind of outcome, how held-out predictions are scored, and what the score is called."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from q2_featsel.evaluation.inputs import Inputs
from q2_featsel.evaluation.names import NESTED
from q2_featsel.evaluation.plan import WEIGHTED_RIDGE
from q2_featsel.evaluation.records import FoldRecord
from q2_featsel.preprocessing.scaling import Residualiser
from q2_featsel.stats import metrics
from q2_featsel.stats.clinical import Estimate
from q2_featsel.stats.metrics import Contributions
from q2_featsel.study.outcomes.base import Outcome

if TYPE_CHECKING:  # It would load numba for every page that names a metric.
    from q2_featsel.model.signature import Predictions

Row = dict[str, Any]
Rows = np.ndarray | slice


@dataclass(frozen=True)
class Pooled:
    """One model in several folds. Their predictions, on different scales, are never compared."""

    records: Sequence[FoldRecord]
    evidence: Sequence[np.ndarray]
    parts: Contributions
    units: np.ndarray
    observed: np.ndarray
    # The factor on the variance, because folds share training samples.
    inflation: float


class Metric(ABC):
    """A score that is a sum over held-out samples. If `adjusted`, it is beyond the covariates."""

    label: ClassVar[str]
    chance: ClassVar[float]
    # The factor on the variance of a cross-validated score, and the same as a verb.
    shared_training: ClassVar[float]
    inflated: ClassVar[str]
    # The factor that turns the variance of the samples' contributions into the score's.
    variance_factor: ClassVar[float] = 1.0
    # In a sentence: the least that can be scored, and what scores do that are not adjusted.
    needs: ClassVar[str]
    unadjusted: ClassVar[str]

    @abstractmethod
    def definition(self, covariates: str, classes: Sequence[str]) -> str:
        """What the score is, and what it may be credited to."""

    @abstractmethod
    def columns(self, record: FoldRecord, evidence: np.ndarray, classes: Sequence[str]) -> Row:
        """The columns of `Scores.predictions` from which the score can be computed again."""

    @abstractmethod
    def _contributions(
        self, record: FoldRecord, evidence: np.ndarray, adjusted: bool, rows: Rows
    ) -> Contributions: ...

    @abstractmethod
    def _interval(self, pooled: Pooled) -> tuple[float, float]: ...

    @abstractmethod
    def _gain_interval(self, combined: Pooled, alone: Pooled) -> tuple[float, float]: ...

    def classifiers(self, names: Sequence[str]) -> list[str]:
        """A plan's classifiers as they run."""
        return list(names)

    def reference(self, outcome: Outcome, terms: Inputs) -> np.ndarray | None:
        """The covariates' prediction for the held-out samples, if scores are measured from one."""
        return None

    def evidence(self, predictions: "Predictions", reference: np.ndarray | None) -> np.ndarray:
        """What is scored of a signature's predictions."""
        return predictions.features

    def curves(self, pooled: Pooled, adjusted: bool, classes: Sequence[str]) -> Iterator[Row]:
        """The rows of `Scores.roc`."""
        yield from ()

    def contributions(
        self,
        record: FoldRecord,
        evidence: np.ndarray,
        adjusted: bool = True,
        rows: Rows = slice(None),
    ) -> Contributions:
        if not record.usable:
            return Contributions(*np.zeros((2, len(evidence[rows]))))
        return self._contributions(record, evidence[rows], adjusted, rows)

    def pool(
        self,
        records: Sequence[FoldRecord],
        evidence: Sequence[np.ndarray],
        adjusted: bool = True,
        rows: Rows = slice(None),
    ) -> Pooled:
        pairs = zip(records, evidence, strict=True)
        # No inflation for a test table, which is never trained on, or for permuted folds, whose
        # labels are independent.
        shares_training = records[0].task.protocol == NESTED and len(records) > 1
        return Pooled(
            records,
            evidence,
            Contributions.joined([self.contributions(*pair, adjusted, rows) for pair in pairs]),
            np.concatenate([record.samples.units[rows] for record in records]),
            np.concatenate([record.samples.observed[rows] for record in records]),
            self.shared_training if shares_training else 1.0,
        )

    def estimate(self, pooled: Pooled) -> Estimate | None:
        """None where no two samples could be compared."""
        parts = pooled.parts
        return Estimate(parts.score, *self._interval(pooled)) if parts.weight else None

    def added_value(self, combined: Pooled, alone: Pooled) -> Estimate:
        """The paired gain of features and covariates `combined` over the covariates `alone`."""
        return Estimate((combined.parts - alone.parts).score, *self._gain_interval(combined, alone))

    def is_within_noise(self, pooled: Pooled, best: Pooled) -> bool:
        """The one-standard-error rule, on the paired difference."""
        loss, inflation = best.parts - pooled.parts, pooled.inflation * self.variance_factor
        return loss.score <= metrics.standard_error(loss, pooled.units, inflation) + 1e-12


class AUC(Metric):
    """An adjusted AUC compares only samples of one stratum."""

    label, chance, variance_factor = "AUC", 0.5, metrics.PAIRS
    # Sample i helps to predict j, and j to predict i. The two errors covary by at most their
    # variance, which doubles the score's.
    shared_training, inflated = 2.0, "doubled"
    needs, unadjusted = "two classes", "compare all samples"

    def definition(self, covariates: str, classes: Sequence[str]) -> str:
        several = ", for each class against the rest," if len(classes) > 2 else ""
        alike = f", and compares only samples that are alike in {covariates}" if covariates else ""
        return f"The AUC is computed within each fold{several} and then averaged{alike}."

    def columns(self, record: FoldRecord, evidence: np.ndarray, classes: Sequence[str]) -> Row:
        samples, scored = record.samples, metrics.scored_classes(len(classes))
        names = [f"evidence:{classes[code]}" for code in scored]
        columns = {"observed": [classes[c] for c in samples.observed], "stratum": samples.strata}
        return columns | dict(zip(names, evidence.T, strict=True))

    def curves(self, pooled: Pooled, adjusted: bool, classes: Sequence[str]) -> Iterator[Row]:
        for column, code in enumerate(metrics.scored_classes(len(classes))):
            curves = [
                metrics.roc_curve(r.samples.observed == code, x[:, column], _strata(r, adjusted))
                for r, x in zip(pooled.records, pooled.evidence, strict=True)
                if r.usable
            ]
            if drawn := [curve for curve in curves if curve is not None]:
                for fpr, tpr in np.mean(drawn, axis=0).round(6).T:
                    yield {"class": classes[code], "fpr": fpr, "tpr": tpr}

    def _contributions(
        self, record: FoldRecord, evidence: np.ndarray, adjusted: bool, rows: Rows
    ) -> Contributions:
        observed, strata = record.samples.observed[rows], _strata(record, adjusted)[rows]
        return metrics.auc_contributions(observed, evidence, len(record.base), strata)

    def _interval(self, pooled: Pooled) -> tuple[float, float]:
        scored = pooled.parts.possible > 0
        parts = Contributions(pooled.parts.earned[scored], pooled.parts.possible[scored])
        units, observed = pooled.units[scored], pooled.observed[scored]
        return metrics.auc_interval(parts, units, observed, pooled.inflation)

    def _gain_interval(self, combined: Pooled, alone: Pooled) -> tuple[float, float]:
        gain, folds = combined.parts - alone.parts, (combined.evidence, alone.evidence)
        of_pairs = sum(
            metrics.pair_variance(record.samples.observed, first, second, len(record.base))
            for record, first, second in zip(alone.records, *folds, strict=True)
            if record.usable
        )
        of_pairs /= gain.weight**2
        units, observed = alone.units, alone.observed
        return metrics.auc_gain_interval(gain, units, observed, of_pairs, alone.inflation)


class RSquared(Metric):
    """An adjusted R² is measured from the covariates' linear fit, and any other from the mean."""

    label, chance = "R²", 0.0
    # R² also depends on the predictions' scale, so a sample can move it as far by training as by
    # being tested: (1 + 1)² = 4.
    shared_training, inflated = 4.0, "quadrupled"
    needs, unadjusted = "two samples", "are measured against the mean"

    def definition(self, covariates: str, classes: Sequence[str]) -> str:
        reference = f"a linear model of {covariates}" if covariates else "the training mean"
        return f"R² is the share of the held-out squared error of {reference} that is removed."

    def columns(self, record: FoldRecord, evidence: np.ndarray, classes: Sequence[str]) -> Row:
        observed, reference = record.samples.observed, _reference(record, adjusted=True)
        return {"observed": observed, "predicted": evidence[:, 0], "reference": reference}

    def classifiers(self, names: Sequence[str]) -> list[str]:
        """SVR stands in for the SVM, and ridge regression for the other classifiers."""
        regressors = {WEIGHTED_RIDGE: WEIGHTED_RIDGE, "svm": "svr"}
        return list(dict.fromkeys(regressors.get(name, "ridge") for name in names))

    def reference(self, outcome: Outcome, terms: Inputs) -> np.ndarray | None:
        if not terms.train.size:
            return None
        return Residualiser.fit(outcome.targets(), terms.train).predict(terms.test)[:, 0]

    def evidence(self, predictions: "Predictions", reference: np.ndarray | None) -> np.ndarray:
        if reference is None:
            return predictions.both.evidence
        return reference[:, None] + predictions.features

    def _contributions(
        self, record: FoldRecord, evidence: np.ndarray, adjusted: bool, rows: Rows
    ) -> Contributions:
        observed, reference = record.samples.observed[rows], _reference(record, adjusted)[rows]
        return metrics.r2_contributions(observed, evidence[:, 0], reference)

    def _interval(self, pooled: Pooled) -> tuple[float, float]:
        return metrics.r2_interval(pooled.parts, pooled.units, pooled.inflation)

    def _gain_interval(self, combined: Pooled, alone: Pooled) -> tuple[float, float]:
        return metrics.mean_interval(combined.parts - alone.parts, alone.units, alone.inflation)


# By `Outcome.metric`, which is also the name of the scores' column.
METRICS: dict[str, Metric] = {"auc": AUC(), "r2": RSquared()}


def _strata(record: FoldRecord, adjusted: bool) -> np.ndarray:
    return record.samples.strata if adjusted else np.zeros(record.n_test, np.int64)


def _reference(record: FoldRecord, adjusted: bool) -> np.ndarray:
    if adjusted and record.reference is not None:
        return record.reference
    return np.full(record.n_test, record.base[0])

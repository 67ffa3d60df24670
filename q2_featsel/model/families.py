"""For each kind of outcome, a model's likelihood, and how its scores become predictions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from q2_featsel.errors import InputError, quote_some
from q2_featsel.stats.metrics import scored_classes
from q2_featsel.study.columns import Column, casefold
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.outcomes.kinds import KINDS
from q2_featsel.study.outcomes.numbers import QUANTILE_RANKS
from q2_featsel.study.record import OutcomeRecord

SPECIFICITY = 0.9


@dataclass(frozen=True)
class ModelOutput:
    """What one model says of each sample."""

    # The log odds of the second class, or of each of several against the rest; or the number.
    evidence: np.ndarray
    # Samples by classes.
    probabilities: np.ndarray | None
    # The likeliest class's code, or the number.
    prediction: np.ndarray


@dataclass(frozen=True)
class Family(ABC):
    """A model's linear `scores` have a column for each of the outcome's targets."""

    gives_probabilities: ClassVar[bool] = False

    outcome: OutcomeRecord

    @abstractmethod
    def score_names(self) -> list[str]:
        """What each column of scores predicts."""

    @abstractmethod
    def cumulants(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cumulant function for each sample, and its derivative, which is the mean."""

    @abstractmethod
    def output(self, scores: np.ndarray) -> ModelOutput: ...

    @abstractmethod
    def base(self, mean: float) -> list[float]:
        """The prediction without features or covariates, given the first target's mean."""

    @abstractmethod
    def observed(self, outcome: Outcome) -> np.ndarray:
        """Any samples' outcome, as this model codes it."""

    @abstractmethod
    def read_observed(self, column: Column) -> np.ndarray:
        """The same from a column of metadata, but numbers stay in their own units."""

    @abstractmethod
    def labels(self, output: ModelOutput) -> np.ndarray:
        """Each sample's prediction as a user reads it."""

    @abstractmethod
    def column_names(self, prefix: str | None = None) -> list[str]:
        """Where a table of predictions holds `columns`. The whole model's need no prefix."""

    @abstractmethod
    def columns(self, output: ModelOutput) -> np.ndarray:
        """Samples by `column_names`."""

    @abstractmethod
    def from_columns(self, columns: np.ndarray) -> ModelOutput:
        """As much of the output as scoring needs, from its `columns`."""

    def one_number(self, columns: np.ndarray) -> np.ndarray:
        """For each sample, the one of its `columns` that says most."""
        return columns.max(axis=1)

    def centre_and_unit(self, targets: np.ndarray) -> tuple[float, float]:
        """What brings the targets to the scale that the likelihood assumes."""
        return 0.0, 1.0

    def evidence(self, sums: np.ndarray) -> np.ndarray:
        """What a part of the scores says of each target. Chance is zero."""
        return sums

    def threshold(
        self, scores: np.ndarray, observed: np.ndarray, weights: np.ndarray
    ) -> float | None:
        """The probability above which a sample is called a case, where there is such a call."""
        return None

    def is_foreign(self, observed: np.ndarray) -> np.ndarray:
        """Which samples have an outcome that the model cannot predict."""
        return np.zeros(len(observed), bool)

    def in_own_units(self, values: np.ndarray) -> np.ndarray:
        return values

    def on_models_scale(self, values: np.ndarray) -> np.ndarray:
        return values

    def outcome_of(self, observed: np.ndarray) -> Outcome:
        record = self.outcome
        return KINDS[record.kind](observed, record.name, tuple(record.classes))


class Normal(Family):
    """A number, which the score predicts as it is."""

    def score_names(self) -> list[str]:
        return [self.outcome.name]

    def cumulants(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return scores[:, 0] ** 2 / 2, scores

    def centre_and_unit(self, targets: np.ndarray) -> tuple[float, float]:
        return targets.mean(), targets.std() or 1.0

    def output(self, scores: np.ndarray) -> ModelOutput:
        return ModelOutput(scores, None, scores[:, 0])

    def base(self, mean: float) -> list[float]:
        return [mean]

    def observed(self, outcome: Outcome) -> np.ndarray:
        return outcome.targets()[:, 0]

    def read_observed(self, column: Column) -> np.ndarray:
        return column.numbers()

    def labels(self, output: ModelOutput) -> np.ndarray:
        return self.in_own_units(output.prediction)

    def column_names(self, prefix: str | None = None) -> list[str]:
        return [prefix or "prediction"]

    def columns(self, output: ModelOutput) -> np.ndarray:
        return self.in_own_units(output.evidence)

    def from_columns(self, columns: np.ndarray) -> ModelOutput:
        return self.output(self.on_models_scale(columns))


@dataclass(frozen=True)
class NormalRanks(Normal):
    """The score is a rank from 0 to 1. The training samples' quantiles lead back to a value."""

    quantiles: Sequence[float]

    def in_own_units(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, QUANTILE_RANKS, self.quantiles)

    def on_models_scale(self, values: np.ndarray) -> np.ndarray:
        # Equal quantiles share their mean rank.
        quantiles, codes = np.unique(self.quantiles, return_inverse=True)
        return np.interp(values, quantiles, np.bincount(codes, QUANTILE_RANKS) / np.bincount(codes))


class Multinomial(Family):
    """Classes, whose scores are the arguments of a softmax. A foreign class has the code -1."""

    gives_probabilities = True

    @property
    def _scored(self) -> range:
        return scored_classes(len(self.outcome.classes))

    def score_names(self) -> list[str]:
        return [self.outcome.classes[code] for code in self._scored]

    def cumulants(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cumulants = np.logaddexp.reduce(scores, axis=1)
        return cumulants, np.exp(scores - cumulants[:, None])

    def output(self, scores: np.ndarray) -> ModelOutput:
        odds = log_odds(scores)
        return ModelOutput(odds[:, self._scored], special.expit(odds), odds.argmax(axis=1))

    def evidence(self, sums: np.ndarray) -> np.ndarray:
        return log_odds(sums)[:, self._scored] + np.log(len(self.outcome.classes) - 1)

    def base(self, mean: float) -> list[float]:
        return [size / sum(self.outcome.class_sizes) for size in self.outcome.class_sizes]

    def observed(self, outcome: Outcome) -> np.ndarray:
        codes = self._codes(outcome.classes)
        if np.count_nonzero(codes >= 0) < 2:
            raise InputError(
                f"The test samples have the classes {quote_some(outcome.classes)}, and the "
                f"training samples {quote_some(self.outcome.classes)}. Relabel them so that at "
                "least two are the same."
            )
        return codes[outcome.values]

    def read_observed(self, column: Column) -> np.ndarray:
        codes = self._codes(column.spellings)
        if len(codes) and codes.max() < 0:
            raise InputError(
                f"Column {column.name!r} has {quote_some(column.spellings)}, but the model "
                f"predicts {quote_some(self.outcome.classes)}. Give the column with those labels, "
                "or relabel this one."
            )
        return np.append(codes, -1)[column.codes]

    def _codes(self, names: Iterable[str]) -> np.ndarray:
        """The exact spelling wins: classes may differ by case alone."""
        classes = self.outcome.classes
        known = {form(name): code for form in (casefold, str) for code, name in enumerate(classes)}
        return np.array([known.get(name, known.get(casefold(name), -1)) for name in names], int)

    def is_foreign(self, observed: np.ndarray) -> np.ndarray:
        return observed < 0

    def labels(self, output: ModelOutput) -> np.ndarray:
        return np.array(self.outcome.classes, dtype=object)[output.prediction]

    def column_names(self, prefix: str | None = None) -> list[str]:
        return [f"{prefix or 'probability'}:{name}" for name in self.outcome.classes]

    def columns(self, output: ModelOutput) -> np.ndarray:
        return np.asarray(output.probabilities)

    def from_columns(self, columns: np.ndarray) -> ModelOutput:
        # Probabilities order the samples as their log odds do, and stay finite.
        return ModelOutput(columns[:, self._scored], columns, columns.argmax(axis=1))


class Binomial(Multinomial):
    """Two classes. The one score is the log odds of the second."""

    def cumulants(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.logaddexp(0, scores[:, 0]), special.expit(scores)

    def one_number(self, columns: np.ndarray) -> np.ndarray:
        return columns[:, 1]

    def threshold(
        self, scores: np.ndarray, observed: np.ndarray, weights: np.ndarray
    ) -> float | None:
        """A new control stays below it with `SPECIFICITY`, if these samples were held out."""
        controls = np.flatnonzero(observed == 0)
        if not len(controls):
            return None
        total = weights[controls].sum()
        controls = controls[np.argsort(scores[controls, 0], kind="stable")]
        # The k-th of n values lies above a new one k times in n + 1.
        below = np.cumsum(weights[controls]) / (total + min(1, total / 2))
        return float(special.expit(np.interp(SPECIFICITY, below, scores[controls, 0])))


def family_of(outcome: OutcomeRecord, quantiles: Sequence[float] | None = None) -> Family:
    """Without its `quantiles`, a model of ranks takes and gives ranks."""
    if issubclass(KINDS[outcome.kind], Classes):
        return Binomial(outcome) if len(outcome.classes) == 2 else Multinomial(outcome)
    return NormalRanks(outcome, quantiles) if quantiles else Normal(outcome)


def log_odds(scores: np.ndarray) -> np.ndarray:
    """Each class against the rest, from a softmax's arguments or from one binary score."""
    if scores.shape[1] == 1:
        return np.hstack([-scores, scores])
    others = (np.delete(scores, code, axis=1) for code in range(scores.shape[1]))
    return scores - np.column_stack([np.logaddexp.reduce(each, axis=1) for each in others])

"""A fitted signature: all that is needed to predict a new sample, as versioned JSON."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse, special

from q2_featsel.errors import InputError, quote_some
from q2_featsel.model.calibration import log_odds
from q2_featsel.model.reference import (
    OTHER_IDS,
    WHOLE_TABLE,
    Reference,
    is_among,
    too_few,
)
from q2_featsel.model.terms import Ramps, within_range
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.preprocessing.depth import DepthMatcher
from q2_featsel.preprocessing.level import Level
from q2_featsel.preprocessing.settings import ABUNDANCES
from q2_featsel.records import from_plain, to_plain
from q2_featsel.study.alignment import match_features
from q2_featsel.study.covariates import Covariate
from q2_featsel.study.intake import EMPTY_SAMPLE
from q2_featsel.study.outcome import QUANTILE_RANKS
from q2_featsel.study.record import Adjustments, OutcomeRecord
from q2_featsel.study.tables import with_values

FORMAT = 1


@dataclass(frozen=True)
class Feature:
    """One feature of a model."""

    # A position, for a table without ids.
    id: str | int
    # One for a number or two classes, and otherwise one for each class.
    weights: list[float]
    # Of its term, in training.
    deviation: float
    # In each class, or in each third of a numeric outcome.
    prevalence: list[float]
    # The ends of its ramp, as relative abundances.
    low: float | None = None
    high: float | None = None

    @property
    def importance(self) -> float:
        """How far it moves the score, as a standard deviation over the training samples."""
        return self.deviation * float(np.linalg.norm(self.weights))


@dataclass(frozen=True)
class Baseline:
    """Intercepts, and a row of weights for each of the covariates' terms."""

    intercepts: list[float]
    covariate_weights: list[list[float]]

    def at(self, terms: np.ndarray) -> np.ndarray:
        weights = np.reshape(self.covariate_weights, (terms.shape[1], len(self.intercepts)))
        return self.intercepts + terms @ weights


@dataclass(frozen=True)
class HeldOutScore:
    """A score of the whole procedure on samples that it did not see, with its 95% interval."""

    label: str
    score: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Training:
    """How a model was trained and scored."""

    version: str
    settings: dict[str, Any]
    n_samples: int
    # Of the table as it was given, and of those that the model could use.
    n_columns: int
    n_eligible: int
    adjusted: Adjustments
    # A hash of the study, by which its scores are recognised.
    fingerprint: str | None
    # The ridge penalty that the inner folds chose.
    penalty: float
    notes: list[str] = field(default_factory=list)
    scores: list[HeldOutScore] = field(default_factory=list)
    protocol: str | None = None


@dataclass(frozen=True)
class Estimate:
    """What one model says of each sample.

    Attributes
    ----------
    evidence : ndarray
        The log odds of the second class, or of each of several against the rest; or the number.
    probabilities : ndarray or None
        Samples by classes.
    prediction : ndarray
        The likeliest class's code, or the number.
    """

    evidence: np.ndarray
    probabilities: np.ndarray | None
    prediction: np.ndarray

    @classmethod
    def of(cls, decisions: np.ndarray, n_classes: int) -> "Estimate":
        if not n_classes:
            return cls(decisions, None, decisions[:, 0])
        odds = log_odds(decisions)
        return cls(odds[:, n_classes == 2 :], special.expit(odds), odds.argmax(axis=1))


@dataclass(frozen=True)
class Predictions:
    """A model's results for some samples.

    Attributes
    ----------
    both : Estimate
        From the features and the covariates: the model's answer.
    covariates : Estimate
        From the covariates alone, or the base rate.
    features : ndarray
        The features' evidence beyond what the covariates lead one to expect. Chance is zero.
    above_threshold : ndarray of bool, or None
        For two classes, who is above the threshold for 90% specificity.
    coverage : ndarray
        The share of the model's importance that lies in the features which the sample has.
    unlike : dict
        For each way of being unlike the training samples, which samples are.
    """

    both: Estimate
    covariates: Estimate
    features: np.ndarray
    above_threshold: np.ndarray | None
    coverage: np.ndarray
    unlike: dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class SignatureModel:
    """A linear model of features and covariates, with everything that it learnt in training.

    Its score is `baseline` plus each feature's weight times its term. That is the number, the log
    odds of the second class, or for several classes the argument of a softmax.

    Attributes
    ----------
    outcome : OutcomeRecord
    labels : list or None
        The classes as Python gave them, where they were numbers.
    quantiles : list of float or None
        Of an outcome that was used through its ranks.
    training : Training
    level, depth, abundance
        What is done to a table, in this order.
    encoder : CovariateEncoder
    baseline : Baseline
    threshold : float or None
        For two classes, the probability that gave 90% specificity in the inner folds.
    features : list of Feature
        The most important first.
    without_features : Baseline
        The model of the covariates alone.
    expected_sum : Baseline
        What the features add on average, given the covariates.
    usual_sums : list of float
        The range outside which the features' part is an extrapolation.
    reference : Reference or None
        None for raw values.
    """

    format: int = FORMAT
    outcome: OutcomeRecord
    labels: list[Any] | None = None
    quantiles: list[float] | None = None
    training: Training
    level: Level
    depth: DepthMatcher
    abundance: Abundance
    encoder: CovariateEncoder
    baseline: Baseline
    threshold: float | None = None
    features: list[Feature]
    without_features: Baseline
    expected_sum: Baseline
    usual_sums: list[float]
    reference: Reference | None = None

    @property
    def feature_ids(self) -> np.ndarray:
        return np.array([each.id for each in self.features], dtype=object)

    @property
    def importances(self) -> np.ndarray:
        """Each feature's share of the model."""
        sizes = np.array([each.importance for each in self.features])
        return sizes / (sizes.sum() or 1)

    @property
    def ramps(self) -> Ramps | None:
        ends = [(each.low, each.high) for each in self.features if each.low is not None]
        return Ramps(*np.array(ends, dtype=float).T) if ends else None

    def predict(
        self, table: sparse.csc_array, feature_ids: np.ndarray, covariates: Sequence[Covariate] = ()
    ) -> Predictions:
        """Predict each sample on its own. Nothing is refused here; see `check_table`.

        Parameters
        ----------
        table : sparse matrix of samples by features
            With all its features, in any order. Those that it lacks count as zero.
        feature_ids : ndarray
        covariates : sequence of Covariate
            At least those of `encoder`, by name.

        Returns
        -------
        Predictions
            An empty sample gets what the covariates alone say.
        """
        n_samples, n_classes = table.shape[0], len(self.outcome.classes)
        table, feature_ids = self.level.transform(table, feature_ids)
        table = self.depth.transform(table)
        values, offset = self.abundance.transform(table)
        values = match_features(values, feature_ids, self.feature_ids)
        shape = len(self.features), len(self.baseline.intercepts)
        weights = np.reshape([each.weights for each in self.features], shape)
        ramps = self.ramps
        sums = (ramps.transform(values) if ramps else values) @ weights
        if offset is not None:
            sums -= np.outer(offset, weights.sum(axis=0))

        bounded, far = within_range(self.encoder, covariates, n_samples)
        terms = self.encoder.transform(bounded, n_samples)
        alone, both = self.without_features.at(terms), self.baseline.at(terms) + sums
        beyond = sums - self.expected_sum.at(terms)
        low, high = self.usual_sums
        unlike = {"An extreme score": ((beyond < low) | (beyond > high)).any(axis=1)}
        unlike = {"A covariate far out of range": far} | unlike
        if self.reference:
            empty = np.bincount(table.indices, minlength=n_samples) == 0
            both[empty], beyond[empty] = alone[empty], 0
            unlike = self.reference.unlike(table, feature_ids) | unlike
            unlike = {EMPTY_SAMPLE: empty} | {
                reason: rows & ~empty for reason, rows in unlike.items()
            }
        if n_classes > 2:
            beyond = log_odds(beyond) + np.log(n_classes - 1)
        answer, above = Estimate.of(both, n_classes), None
        if self.threshold is not None:
            above = special.expit(both[:, 0]) > self.threshold
        coverage = np.minimum(1, with_values(values, np.ones(values.nnz)) @ self.importances)
        return Predictions(answer, Estimate.of(alone, n_classes), beyond, above, coverage, unlike)

    def in_own_units(self, predicted: np.ndarray) -> np.ndarray:
        """Turn predicted ranks into values of the outcome. Predicted values stay as they are.

        Parameters
        ----------
        predicted : ndarray

        Returns
        -------
        ndarray
        """
        return np.interp(predicted, QUANTILE_RANKS, self.quantiles) if self.quantiles else predicted

    def check_table(self, table: sparse.csc_array, feature_ids: np.ndarray) -> None:
        """Refuse a table that shares too little with the model, or was cut down to it.

        Parameters
        ----------
        table : sparse matrix of samples by features
        feature_ids : ndarray

        Raises
        ------
        InputError
        """
        if not self.features:
            return
        table, feature_ids = self.level.transform(table, feature_ids)
        n_samples, own, reference = table.shape[0], self.feature_ids, self.reference
        found, prevalence = is_among(own, feature_ids), [f.prevalence for f in self.features]
        # A few samples may well have none of a small panel; the common features then tell.
        common = [each.id for each in reference.common] if reference else []
        strange = not found.any() and (
            not reference
            or not is_among(common, feature_ids).any()
            or reference.lacking(feature_ids, n_samples)
        )
        if strange or too_few(found, prevalence, n_samples, self.importances):
            raise InputError(
                f"The table shares too little with the model: it has {found.sum():,} of the "
                f"model's {len(own):,} features, which carry {self.importances @ found:.0%} of its "
                f"weight. The model has {quote_some(own[~found][:2])}, and the table "
                f"{quote_some(feature_ids[:2])}. {OTHER_IDS}"
            )
        if reference and reference.needs_whole_table and self.abundance.kind != "presence":
            # Rows of zeros do not make a table whole.
            others = np.diff(table.indptr)[~is_among(feature_ids, own)].any()
            evidence = reference.lacking(feature_ids if others else own, n_samples, own)
            # A simple community can consist of one or two features of a panel.
            if found.all() and len(feature_ids) == len(own) > 2:
                evidence = evidence or "it has those and no other"
            if evidence:
                raise InputError(
                    f"The table looks cut down to the model's features: {evidence}. {WHOLE_TABLE}"
                )

    def with_scores(self, scores: Sequence[HeldOutScore], protocol: str) -> "SignatureModel":
        """The same model, with a record of how its training procedure scored.

        Parameters
        ----------
        scores : sequence of HeldOutScore
        protocol : str
            A sentence on how samples were held out.

        Returns
        -------
        SignatureModel
        """
        training = replace(self.training, scores=list(scores), protocol=protocol)
        return replace(self, training=training)

    def digest(self) -> str:
        """A short text that tells this model from any other.

        Returns
        -------
        str
        """
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]

    def to_json(self) -> str:
        """The model as text, with a line for each feature.

        Returns
        -------
        str
        """
        return _layout(to_plain(self)) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "SignatureModel":
        """Read what `to_json` wrote.

        Parameters
        ----------
        text : str

        Returns
        -------
        SignatureModel

        Raises
        ------
        InputError
            If the text is no model, is damaged, or has a newer format.
        """
        try:
            plain = json.loads(text)
            if plain["format"] > FORMAT:
                raise InputError(
                    f"This model has format {plain['format']}, and this q2-featsel reads up to "
                    f"{FORMAT}. Upgrade q2-featsel."
                )
            model = from_plain(cls, plain)
            model._check_parts()
        except InputError:
            raise
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"This is not a signature model, or it is damaged ({type(error).__name__}: "
                f"{error}). Give the model.json that `train` or `to_json` wrote."
            ) from None
        return model

    def _check_parts(self) -> None:
        n_classes, n_terms = len(self.outcome.classes), len(self.encoder.kept)
        rows = [each.weights for each in self.features]
        for part in (self.baseline, self.without_features, self.expected_sum):
            if len(part.covariate_weights) != n_terms:
                raise ValueError("each covariate term needs a row of weights")
            rows += [part.intercepts, *part.covariate_weights]
        width = n_classes if n_classes > 2 else 1
        if {len(row) for row in rows} != {width} or not np.isfinite(rows).all():
            raise ValueError(f"each row of weights needs {width} finite number(s)")
        if self.abundance.kind not in ABUNDANCES:
            raise ValueError(f"no abundance is called {self.abundance.kind!r}")
        if len(self.usual_sums) != 2 or not 0 <= (self.threshold or 0) <= 1:
            raise ValueError("`usual_sums` needs two ends, and `threshold` a probability")
        if len(set(self.feature_ids)) < len(self.features):
            raise ValueError("a feature is listed twice")
        if ramps := self.ramps:
            rises = (ramps.low > 0) & (ramps.high > ramps.low)
            if rises.sum() != len(self.features):
                raise ValueError("each feature needs 0 < low < high")


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line for each key of an object, and for each object in a list."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(inner + line for line in lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        lines = [json.dumps(item, ensure_ascii=False) for item in value]
        return "[\n" + ",\n".join(inner + line for line in lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)

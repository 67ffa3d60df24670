"""Fitting a signature: an evidence-weighted ridge regression, tuned and calibrated in folds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse

from q2_featsel import __version__
from q2_featsel.model.calibration import Calibration, specific_threshold
from q2_featsel.model.evidence import prior_variances
from q2_featsel.model.reference import Reference, largest, prevalences
from q2_featsel.model.ridge import WeightedRidge, ranking
from q2_featsel.model.signature import Baseline, Feature, SignatureModel, Training
from q2_featsel.model.terms import LEAST_PRESENT, Ramps, within_range
from q2_featsel.model.training_sets import (
    TrainingSet,
    inner_folds,
    outcome_targets,
    sample_weights,
)
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.preprocessing.level import Level
from q2_featsel.preprocessing.preparation import Prepared
from q2_featsel.preprocessing.prevalence import Prevalence
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.runtime import checkpoint
from q2_featsel.study.study import Study
from q2_featsel.study.tables import constant_features, take

# Past the features with the most evidence, weights are too small to matter.
MOST_FEATURES = 300
# A larger panel is simply the features with the most evidence.
MOST_FORWARD_STEPS = 100
# The inner folds may move the penalty by these factors, each step at a cost in log likelihood.
PENALTY, PANEL_PENALTY = 3.0, 10.0
PENALTY_STEPS = np.array([1, 0, -1, -2, -3])
PENALTY_FACTOR, COST_OF_A_STEP = 4.0, 1.0


def fit_signature(
    prepared: Prepared,
    settings: PreparationSettings,
    seed: int,
    features: np.ndarray | None = None,
    level: Level | None = None,
    n_features: int | None = None,
) -> SignatureModel:
    """Fit the model that `train` ships and that each fold scores.

    Parameters
    ----------
    prepared : Prepared
        The training samples, matched in depth.
    settings : PreparationSettings
    seed : int
    features : ndarray of int, optional
        Columns of the study's table that a selector gave. Unset, any may be used.
    level : Level, optional
        What chose the study's rows.
    n_features : int, optional
        The size of the panel. The model adds to `features` until it has that many.

    Returns
    -------
    SignatureModel
        Where nothing can be learnt, it predicts from the covariates or the base rate.
    """
    study = prepared.matched
    outcome, n_samples = study.outcome, len(study.rows)
    terms = _Terms.fit(study, settings, n_features)
    encoder, covariates = _encode(study)
    n_shipped = len(encoder.kept)

    weights, held_out = (
        sample_weights(study.design, outcome),
        inner_folds(study.design, outcome, seed),
    )
    targets = outcome_targets(outcome, weights)
    sets = [TrainingSet.build(weights * ~mask, covariates, targets) for mask in held_out]
    whole = TrainingSet.build(weights, covariates, targets)
    *inner, final = _fit_ridges(terms, [*sets, whole], features, n_features)

    # Each held-out prediction is a row; over the repeats, a sample weighs what it did before.
    rows = np.concatenate([np.flatnonzero(mask) for mask in held_out] or [np.arange(n_samples)])
    parts = [fit.scores[:, mask] for fit, mask in zip(inner, held_out, strict=True)]
    by_penalty = np.concatenate(parts, axis=1) if parts else 0 * final.scores
    row_weights = weights[rows] / np.bincount(rows)[rows]
    step = _best_penalty(by_penalty, whole.targets[rows], row_weights)
    scores, observed = by_penalty[step], outcome.subset(rows)
    both = Calibration.fit(observed, row_weights, covariates[rows], scores)
    alone = both
    if scores.any():
        alone = Calibration.fit(outcome, weights, covariates, np.zeros_like(targets))

    # A new sample's cohort is unknown, so it counts as the average one.
    shipped = covariates[rows] * (np.arange(covariates.shape[1]) < n_shipped)
    if study.design.cohorts and scores.any():
        both = both.rescaled(observed, row_weights, shipped, scores)

    threshold, controls = None, observed.values == 0
    if len(outcome.classes or ()) == 2 and controls.any():
        decisions = both.decisions(shipped, scores)[controls, 0]
        threshold = specific_threshold(decisions, row_weights[controls])

    feature_weights, (ramps, dense) = final.weights[step] * both.slopes, terms.dense(final.columns)
    sums = dense @ feature_weights
    expected = whole.projector @ sums
    # The set's basis is centred by weight, and the encoder's terms are not.
    expected[0] += (whole.basis[0, 1:] - covariates[0]) @ expected[1:]
    beyond = whole.residuals(sums)
    record, raw = prepared.given.describe(prepared.depth.record), settings.takes_raw_values

    def baseline(matrix: np.ndarray) -> Baseline:
        """Leaving out the cohorts' terms predicts for the average cohort."""
        return Baseline(matrix[0].tolist(), matrix[1 : 1 + n_shipped].tolist())

    return SignatureModel(
        outcome=outcome.describe(),
        quantiles=list(outcome.quantiles) or None,
        training=Training(
            version=__version__,
            settings=_recorded(settings, seed),
            n_samples=n_samples,
            n_columns=study.n_input_columns,
            n_eligible=len(terms.eligible),
            adjusted=record.adjusted,
            fingerprint=record.fingerprint,
            penalty=float(final.penalties[step]),
        ),
        level=level or Level(),
        depth=prepared.depth,
        abundance=terms.abundance,
        encoder=encoder,
        baseline=baseline(np.vstack([both.intercepts, both.covariates]) - expected),
        threshold=threshold,
        features=_describe_features(study, final.columns, feature_weights, ramps, dense),
        without_features=baseline(np.vstack([alone.intercepts, alone.covariates])),
        expected_sum=baseline(expected),
        usual_sums=_usual_range(beyond),
        reference=None if raw else Reference.fit(study, final.columns),
    )


@dataclass(frozen=True)
class _Terms:
    """A training table on the model's scale."""

    abundance: Abundance
    values: sparse.csc_array
    offset: np.ndarray | None
    eligible: np.ndarray
    ramped: bool

    @classmethod
    def fit(cls, study: Study, settings: PreparationSettings, n_wanted: int | None) -> "_Terms":
        ramped, table = settings.abundance == "auto", study.table
        abundance = Abundance.fit(table, "relative" if ramped else settings.abundance)
        values, offset = abundance.transform(table)
        varies, filters = (
            ~constant_features(values),
            (settings.min_prevalence, settings.min_abundance),
        )
        # Rarer features are taken only to fill a panel.
        for least in (LEAST_PRESENT, 1):
            common = Prevalence.fit(table, study.feature_ids, *filters, least).columns
            eligible = common[varies[common]]
            if len(eligible) >= (n_wanted or 1):
                break
        return cls(abundance, values, offset, eligible, ramped)

    def dense(self, columns: np.ndarray) -> tuple[Ramps | None, np.ndarray]:
        values = take(self.values, columns=columns)
        ramps = Ramps.fit(values) if self.ramped else None
        terms = (ramps.transform(values) if ramps else values).toarray()
        return ramps, terms if self.offset is None else terms - self.offset[:, None]

    def variances(self, columns: np.ndarray, sets: Sequence[TrainingSet]) -> np.ndarray:
        return prior_variances(self.values, self.offset, columns, sets, self.ramped)


@dataclass(frozen=True)
class _Fit:
    """One training set's features. The first axis of the other arrays runs over the penalties."""

    columns: np.ndarray
    penalties: np.ndarray
    weights: np.ndarray
    # For all samples, held out or not.
    scores: np.ndarray


def _fit_ridges(
    terms: _Terms, sets: Sequence[TrainingSet], given: np.ndarray | None, size: int | None
) -> list[_Fit]:
    """A fit for each set. Only the last, of all samples, takes the `given` features.

    A selector saw the samples that the others hold out, so its features would flatter them. They
    choose as many features of their own instead.
    """
    is_panel = given is not None or size is not None
    size = size or (MOST_FEATURES if given is None else len(given))
    forward = is_panel and size <= MOST_FORWARD_STEPS
    eligible = terms.eligible[: None if size else 0]
    variances = terms.variances(eligible, sets)
    best = [largest(row, MOST_FEATURES if forward else size) for row in variances]
    pools = [(eligible[places], row[places]) for places, row in zip(best, variances, strict=True)]
    if given is not None:
        others = pools[-1][0][~np.isin(pools[-1][0], given)]
        panel = np.concatenate([given, others]).astype(np.int64)[:size]
        pools[-1] = panel, terms.variances(panel, sets[-1:])[0]

    union = np.unique(np.concatenate([columns for columns, _ in pools]))
    dense, fits = terms.dense(union)[1], []
    penalties = (PANEL_PENALTY if forward else PENALTY) * PENALTY_FACTOR**PENALTY_STEPS
    for (columns, priors), each in zip(pools, sets, strict=True):
        checkpoint()
        ridge = WeightedRidge(dense[:, union.searchsorted(columns)], priors, each)
        kept = ridge.forward_selection(size) if size < len(columns) else np.arange(len(columns))
        weights = ridge.weights(kept, penalties)
        fits.append(_Fit(columns[kept], penalties, weights, ridge.scores(kept, weights)))
    return fits


def _best_penalty(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> int:
    """By the likelihood of the held-out targets, given the best rising line through the scores."""
    products = np.maximum(0, weights @ (scores * targets))
    scales = (weights @ scores**2) * (weights @ targets**2)
    explained = (products**2 / np.where(scales > 0, scales, np.inf)).mean(axis=1)
    likelihoods = -weights.sum() / 2 * np.log1p(-np.minimum(explained, 1 - 1e-9))
    return int(ranking(likelihoods - COST_OF_A_STEP * np.abs(PENALTY_STEPS))[0])


def _encode(study: Study) -> tuple[CovariateEncoder, np.ndarray]:
    """The encoder of what a new sample must bring; and its terms, followed by the cohorts'."""
    design, n_samples = study.design, len(study.rows)
    cohorts = [design.cohorts] if design.cohorts else []
    own = [each for each in design.sources if each is not design.cohorts]
    encoders = [CovariateEncoder.fit(sources, n_samples) for sources in (own, cohorts)]
    bounded = within_range(encoders[0], design.sources, n_samples)[0]
    return encoders[0], np.hstack([each.transform(bounded, n_samples) for each in encoders])


def _describe_features(
    study: Study, columns: np.ndarray, weights: np.ndarray, ramps: Ramps | None, terms: np.ndarray
) -> list[Feature]:
    ends = (ramps.low.tolist(), ramps.high.tolist()) if ramps else ()
    ids, deviations = study.feature_ids[columns].tolist(), terms.std(axis=0)
    seen = prevalences(take(study.table, columns=columns), study)
    rows = zip(ids, weights.tolist(), deviations.tolist(), seen, *ends, strict=True)
    features = [Feature(*row) for row in rows]
    return [features[place] for place in ranking(deviations * np.linalg.norm(weights, axis=1))]


def _usual_range(sums: np.ndarray) -> list[float]:
    """The training samples' range, widened by half on either side."""
    low, high = np.quantile(sums, [0.005, 0.995])
    return [float(f"{end:.3g}") for end in (low - (high - low) / 2, high + (high - low) / 2)]


def _recorded(settings: PreparationSettings, seed: int) -> dict[str, object]:
    names = [each.name for each in fields(settings) if each.name != "n_jobs"]
    return {name: getattr(settings, name) for name in names} | {"random_state": seed}

"""Fitting a signature: an evidence-weighted ridge regression, tuned and calibrated in folds."""

from dataclasses import dataclass, fields

import numpy as np

from q2_featsel import __version__
from q2_featsel.model.calibration import Calibration
from q2_featsel.model.families import family_of
from q2_featsel.model.reference import Reference, largest, prevalences
from q2_featsel.model.ridge import WeightedRidge, ranking
from q2_featsel.model.signature import Baseline, Feature, SignatureModel, Training
from q2_featsel.model.terms import Ramps
from q2_featsel.model.training_data import TrainingData
from q2_featsel.preprocessing.level import Level
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.runtime import checkpoint
from q2_featsel.study.outcomes.numbers import Ranks
from q2_featsel.study.study import Study
from q2_featsel.study.tables import take

# Past the features with the most evidence, weights are too small to matter.
MOST_FEATURES = 300
# A larger panel is simply the features with the most evidence.
MOST_FORWARD_STEPS = 100
# The inner folds may move the penalty by these factors, each step at a cost in log likelihood.
PENALTY, PANEL_PENALTY = 3.0, 10.0
PENALTY_STEPS = np.array([1, 0, -1, -2, -3])
PENALTY_FACTOR, COST_OF_A_STEP = 4.0, 1.0


def fit_signature(
    data: TrainingData, features: np.ndarray | None = None, level: Level | None = None
) -> SignatureModel:
    """Fit the model that `train` ships and that each fold scores.

    `features` are the columns that a selector gave; unset, any may be used. If `data` has a size,
    the model adds features until it has that many. Where nothing can be learnt, it predicts from
    the covariates or the base rate.
    """
    prepared, settings, terms = data.prepared, data.settings, data.terms
    study, encoder, covariates = prepared.matched, data.encoder, data.covariates
    outcome, n_samples, n_shipped = study.outcome, len(study.rows), len(encoder.kept)
    weights, held_out, whole = data.weights, data.held_out, data.sets[-1]
    *inner, final = _fit_ridges(data, features)

    # A sample is held out once in each repeat, so its weight is divided among its predictions.
    rows = np.concatenate([np.flatnonzero(mask) for mask in held_out] or [np.arange(n_samples)])
    parts = [fit.scores[:, mask] for fit, mask in zip(inner, held_out, strict=True)]
    by_penalty = np.concatenate(parts, axis=1) if parts else 0 * final.scores
    row_weights = weights[rows] / np.bincount(rows)[rows]
    step = _best_penalty(by_penalty, whole.targets[rows], row_weights)
    scores, observed = by_penalty[step], outcome.subset(rows)
    both = Calibration.fit(observed, row_weights, covariates[rows], scores)
    alone = both
    if scores.any():
        alone = Calibration.fit(outcome, weights, covariates, np.zeros_like(whole.targets))

    # A new sample's cohort is unknown, so it counts as the average one.
    shipped = covariates[rows] * (np.arange(covariates.shape[1]) < n_shipped)
    if study.design.cohorts and scores.any():
        both = both.rescaled(observed, row_weights, shipped, scores)

    family = family_of(outcome.describe())
    threshold = family.threshold(both.decisions(shipped, scores), observed.values, row_weights)

    feature_weights, (ramps, dense) = final.weights[step] * both.slopes, terms.dense(final.columns)
    sums = dense @ feature_weights
    expected = whole.projector @ sums
    # The slopes were fitted to centred covariates. Shift the intercept to suit uncentred ones.
    expected[0] += (whole.basis[0, 1:] - covariates[0]) @ expected[1:]
    beyond = whole.residuals(sums)
    record = prepared.given.describe(prepared.depth.record)

    def baseline(matrix: np.ndarray) -> Baseline:
        """Leaving out the cohorts' terms predicts for the average cohort."""
        return Baseline(matrix[0].tolist(), matrix[1 : 1 + n_shipped].tolist())

    return SignatureModel(
        outcome=family.outcome,
        quantiles=list(outcome.quantiles) if isinstance(outcome, Ranks) else None,
        training=Training(
            version=__version__,
            settings=_recorded(settings, data.seed),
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
        reference=Reference.fit(study, final.columns) if study.scale.is_relative else None,
    )


@dataclass(frozen=True)
class _Fit:
    """One training set's features. The first axis of the other arrays runs over the penalties."""

    columns: np.ndarray
    penalties: np.ndarray
    weights: np.ndarray
    # For all samples, held out or not.
    scores: np.ndarray


def _fit_ridges(data: TrainingData, given: np.ndarray | None) -> list[_Fit]:
    """A fit for each set. Only the last, of all samples, takes the `given` features.

    A selector saw the samples that the others hold out, so its features would flatter them. They
    choose as many features of their own instead.
    """
    terms, sets, size = data.terms, data.sets, data.n_features
    is_panel = given is not None or size is not None
    size = size or (MOST_FEATURES if given is None else len(given))
    forward = is_panel and size <= MOST_FORWARD_STEPS
    eligible = terms.eligible[: None if size else 0]
    variances = data.variances if size else np.empty((len(sets), 0))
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

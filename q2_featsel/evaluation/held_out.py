"""The tables that are made of the chosen combinations' held-out predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from q2_featsel.evaluation import names
from q2_featsel.evaluation.choice import ChosenFold
from q2_featsel.evaluation.metrics import METRICS, Metric, Row
from q2_featsel.evaluation.records import FoldRecord
from q2_featsel.evaluation.scores import EvaluationRun
from q2_featsel.model.families import family_of
from q2_featsel.stats import clinical, metrics

_MODELS = (names.SIGNATURE, names.ALL_FEATURES, names.COVARIATES, names.WITH_COVARIATES)
_INTERVAL = ["score", "low", "high"]
_COLUMNS = {
    "estimates": ["model", *_INTERVAL, "includes"],
    "roc": ["model", "class", "fpr", "tpr"],
    "measures": ["measure", "class", *_INTERVAL],
    "precision_recall": ["class", "recall", "precision", "prevalence"],
    "calibration": ["class", "predicted", "observed_share", "low", "high", "n"],
    "confusion": ["class", "predicted_class", "n", "share"],
}


def held_out_tables(run: EvaluationRun, chosen: Sequence[ChosenFold]) -> dict[str, pd.DataFrame]:
    """By the names of `Scores`' fields."""
    rows: dict[str, list[Row]] = {name: [] for name in _COLUMNS}
    for protocol in (names.NESTED, names.SHUFFLED, names.EXTERNAL):
        if folds := [fold for fold in chosen if fold.record.task.protocol == protocol]:
            for table, row in [*_by_model(run, folds), *_by_probability(run, folds)]:
                rows[table].append(row | {"protocol": protocol})
    predictions = [_predictions(run, f) for f in chosen if f.record.task.protocol != names.SHUFFLED]
    return {
        **{k: pd.DataFrame(rows[k], columns=["protocol", *own]) for k, own in _COLUMNS.items()},
        "predictions": pd.concat(
            predictions or [pd.DataFrame(columns=["id", "protocol"])], ignore_index=True
        ),
    }


def includes(run: EvaluationRun, model: str, protocol: str) -> str:
    """What a score may be credited to."""
    if model in (names.COVARIATES, names.WITH_COVARIATES):
        return "covariates" if model == names.COVARIATES else "features and covariates"
    return (
        "features beyond covariates"
        if run.adjusted_for and protocol != names.EXTERNAL
        else "features"
    )


def _by_model(run: EvaluationRun, folds: Sequence[ChosenFold]) -> Iterator[tuple[str, Row]]:
    records, metric, pooled = [fold.record for fold in folds], METRICS[run.metric], {}
    for model in (model for model in _MODELS if model in folds[0].evidence):
        adjusted = model not in (names.COVARIATES, names.WITH_COVARIATES)
        pooled[model] = metric.pool(records, [fold.evidence[model] for fold in folds], adjusted)
        if (estimate := metric.estimate(pooled[model])) is None:
            continue
        credited = includes(run, model, records[0].task.protocol)
        yield "estimates", {"model": model, **asdict(estimate), "includes": credited}
        for point in metric.curves(pooled[model], adjusted, run.outcome.classes):
            yield "roc", {"model": model, **point}
    if {names.COVARIATES, names.WITH_COVARIATES} <= pooled.keys() and pooled[
        names.COVARIATES
    ].parts.weight:
        gain = metric.added_value(pooled[names.WITH_COVARIATES], pooled[names.COVARIATES])
        yield "measures", {"measure": names.ADDED_VALUE, **asdict(gain)}


def _by_probability(run: EvaluationRun, folds: Sequence[ChosenFold]) -> Iterator[tuple[str, Row]]:
    """Calibrated probabilities share a scale, so the folds are pooled."""
    known = [f for f in folds if f.probabilities is not None and f.record.usable]
    if not known or folds[0].record.task.protocol == names.SHUFFLED:
        return
    classes, samples = run.outcome.classes, [fold.record.samples for fold in known]
    observed = np.concatenate([each.observed for each in samples])
    units = np.concatenate([each.units for each in samples])
    probabilities = np.concatenate([np.asarray(fold.probabilities) for fold in known])
    sizes = [fold.record.n_test for fold in known]
    thresholds = np.array([fold.threshold for fold in known], dtype=float).repeat(sizes)
    base_rates = np.repeat([fold.record.base for fold in known], sizes, axis=0)
    for name, values in [(names.BRIER, probabilities), (names.BRIER_OF_BASE_RATE, base_rates)]:
        yield "measures", {"measure": name, **asdict(clinical.brier_score(observed, values, units))}

    for code in metrics.scored_classes(len(classes)):
        is_case = observed == code
        if is_case.any() and not is_case.all():
            own = _for_one_class(is_case, probabilities[:, code], thresholds, units)
            yield from ((table, row | {"class": classes[code]}) for table, row in own)
    predicted = probabilities.argmax(axis=1)
    n_repeats = len({fold.record.task.repeat for fold in known})
    for code in np.unique(observed):
        counts = np.bincount(predicted[observed == code], minlength=len(classes))
        for name, n in zip(classes, counts, strict=True):
            cell = {"predicted_class": name, "n": n / n_repeats, "share": n / counts.sum()}
            yield "confusion", {"class": classes[code], **cell}


def _for_one_class(
    is_case: np.ndarray, probabilities: np.ndarray, thresholds: np.ndarray, units: np.ndarray
) -> Iterator[tuple[str, Row]]:
    curve, average = clinical.precision_recall(is_case, probabilities)
    positive = probabilities > thresholds
    measures = {
        names.CALIBRATION_SLOPE: clinical.calibration_slope(is_case, probabilities, units),
        names.AVERAGE_PRECISION: clinical.Estimate(average),
    }
    if not np.isnan(thresholds).all():
        measures[names.SENSITIVITY] = clinical.proportion(positive[is_case], units[is_case])
        measures[names.SPECIFICITY] = clinical.proportion(~positive[~is_case], units[~is_case])
    for name, estimate in measures.items():
        yield "measures", {"measure": name, **asdict(estimate)}
    for recall, precision in curve.round(6):
        point = {"recall": recall, "precision": precision, "prevalence": is_case.mean()}
        yield "precision_recall", point
    for mean, share, n in clinical.calibration_bins(is_case, probabilities, units):
        point = {"predicted": mean, "observed_share": share.score, "n": n}
        yield "calibration", point | {"low": share.low, "high": share.high}


def _predictions(run: EvaluationRun, fold: ChosenFold) -> pd.DataFrame:
    record, task = fold.record, fold.record.task
    columns: Row = {"id": record.samples.ids, "protocol": task.protocol}
    columns |= {"repeat": task.repeat + 1, "fold": task.fold + 1}
    columns |= METRICS[run.metric].columns(
        record, fold.evidence[names.SIGNATURE], run.outcome.classes
    )
    if fold.probabilities is not None:
        columns |= zip(family_of(run.outcome).column_names(), fold.probabilities.T, strict=True)
    return pd.DataFrame(columns)


def cohort_table(
    metric: Metric, nested: Sequence[ChosenFold], single: Sequence[FoldRecord]
) -> pd.DataFrame:
    """Each held-out cohort, from all the others (`trained_on` is blank) and from each alone."""
    rows = []
    for code, fold in enumerate(each for each in nested if each.record.name is not None):
        trained: list[tuple[str | None, FoldRecord, np.ndarray]]
        trained = [(None, fold.record, np.ones(fold.record.n_test, bool))]
        trained += [(record.name, record, record.samples.used_by == code) for record in single]
        for name, record, inside in (each for each in trained if each[2].any()):
            evidence = record.predicted.evidence[fold.chosen]
            estimate = metric.estimate(metric.pool([record], [evidence], rows=inside))
            rows.append(
                {"protocol": names.NESTED, "trained_on": name, "held_out": fold.record.name}
                | {"n_train": record.n_train, "n_test": int(inside.sum())}
                | {"n_selected": record.n_selected[fold.chosen]}
                | asdict(estimate or clinical.Estimate(np.nan))
            )
    columns = ["protocol", "trained_on", "held_out", "n_train", "n_test", "n_selected", *_INTERVAL]
    return pd.DataFrame(rows, columns=columns)

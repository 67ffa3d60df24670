"""The tables that are made of the chosen combinations' held-out predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.evaluation import scores as names
from q2_featsel.evaluation.choice import ChosenFold
from q2_featsel.evaluation.records import FoldRecord
from q2_featsel.evaluation.scores import (
    ALL_FEATURES,
    COVARIATES,
    EXTERNAL,
    NESTED,
    SHUFFLED,
    SIGNATURE,
    WITH_COVARIATES,
    EvaluationRun,
)
from q2_featsel.evaluation.scoring import Pooled, added_value, against, held_out_of, predictions_of
from q2_featsel.stats import clinical, metrics

Row = dict[str, Any]

_MODELS = (SIGNATURE, ALL_FEATURES, COVARIATES, WITH_COVARIATES)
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
    for protocol in (NESTED, SHUFFLED, EXTERNAL):
        if folds := [fold for fold in chosen if fold.record.task.protocol == protocol]:
            for table, row in [*_by_model(run, folds), *_by_probability(run, folds)]:
                rows[table].append(row | {"protocol": protocol})
    predictions = [_predictions(run, f) for f in chosen if f.record.task.protocol != SHUFFLED]
    return {
        **{k: pd.DataFrame(rows[k], columns=["protocol", *own]) for k, own in _COLUMNS.items()},
        "predictions": pd.concat(
            predictions or [pd.DataFrame(columns=["id", "protocol"])], ignore_index=True
        ),
    }


def includes(run: EvaluationRun, model: str, protocol: str) -> str:
    """What a score may be credited to."""
    if model in (COVARIATES, WITH_COVARIATES):
        return "covariates" if model == COVARIATES else "features and covariates"
    return "features beyond covariates" if run.adjusted_for and protocol != EXTERNAL else "features"


def _by_model(run: EvaluationRun, folds: Sequence[ChosenFold]) -> Iterator[tuple[str, Row]]:
    records, classes, pooled = [fold.record for fold in folds], run.outcome.classes, {}
    for model in (model for model in _MODELS if model in folds[0].evidence):
        adjusted = model not in (COVARIATES, WITH_COVARIATES)
        evidence = [fold.evidence[model] for fold in folds]
        pooled[model] = Pooled.of(records, evidence, adjusted)
        if (estimate := pooled[model].estimate()) is None:
            continue
        credited = includes(run, model, records[0].task.protocol)
        yield "estimates", {"model": model, **asdict(estimate), "includes": credited}
        for column, code in enumerate(metrics.scored_classes(len(classes))):
            curves = [
                metrics.roc_curve(
                    held_out_of(r).observed == code, x[:, column], against(r, adjusted)
                )
                for r, x in zip(records, evidence, strict=True)
                if r.usable
            ]
            drawn = [curve for curve in curves if curve is not None]
            for fpr, tpr in np.mean(drawn, axis=0).round(6).T if drawn else ():
                yield "roc", {"model": model, "class": classes[code], "fpr": fpr, "tpr": tpr}
    if {COVARIATES, WITH_COVARIATES} <= pooled.keys() and pooled[COVARIATES].parts.weight:
        combined, alone = ([f.evidence[m] for f in folds] for m in (WITH_COVARIATES, COVARIATES))
        gain = added_value(records, combined, alone)
        yield "measures", {"measure": names.ADDED_VALUE, **asdict(gain)}


def _by_probability(run: EvaluationRun, folds: Sequence[ChosenFold]) -> Iterator[tuple[str, Row]]:
    """Calibrated probabilities share a scale, so the folds are pooled."""
    known = [f for f in folds if f.probabilities is not None and f.record.usable]
    if not known or folds[0].record.task.protocol == SHUFFLED:
        return
    classes, samples = run.outcome.classes, [held_out_of(fold.record) for fold in known]
    observed = np.concatenate([each.observed for each in samples])
    units = np.concatenate([each.units for each in samples])
    probabilities = np.concatenate([np.asarray(fold.probabilities) for fold in known])
    sizes = [fold.record.n_test for fold in known]
    thresholds = np.repeat([fold.threshold for fold in known], sizes)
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
    task, samples, classes = fold.record.task, held_out_of(fold.record), run.outcome.classes
    values, reference = fold.evidence[SIGNATURE], against(fold.record)
    columns: Row = {"id": samples.ids, "protocol": task.protocol}
    columns |= {"repeat": task.repeat + 1, "fold": task.fold + 1}
    if not classes:
        numbers = {"observed": samples.observed, "predicted": values[:, 0], "reference": reference}
        return pd.DataFrame(columns | numbers)
    columns |= {"observed": [classes[code] for code in samples.observed], "stratum": reference}
    for code, column in zip(metrics.scored_classes(len(classes)), values.T, strict=True):
        columns[f"evidence:{classes[code]}"] = column
    if fold.probabilities is not None:
        columns |= {f"probability:{c}": fold.probabilities[:, i] for i, c in enumerate(classes)}
    return pd.DataFrame(columns)


def cohort_table(nested: Sequence[ChosenFold], single: Sequence[FoldRecord]) -> pd.DataFrame:
    """Each held-out cohort, from all the others (`trained_on` is blank) and from each alone."""
    rows = []
    for code, fold in enumerate(each for each in nested if each.record.name is not None):
        trained: list[tuple[str | None, FoldRecord, np.ndarray]]
        trained = [(None, fold.record, np.ones(fold.record.n_test, bool))]
        trained += [(record.name, record, held_out_of(record).used_by == code) for record in single]
        for name, record, inside in (each for each in trained if each[2].any()):
            evidence = predictions_of(record).evidence[fold.chosen]
            estimate = Pooled.of([record], [evidence], rows=inside).estimate()
            rows.append(
                {"protocol": NESTED, "trained_on": name, "held_out": fold.record.name}
                | {"n_train": record.n_train, "n_test": int(inside.sum())}
                | {"n_selected": record.n_selected[fold.chosen]}
                | asdict(estimate or clinical.Estimate(np.nan))
            )
    columns = ["protocol", "trained_on", "held_out", "n_train", "n_test", "n_selected", *_INTERVAL]
    return pd.DataFrame(rows, columns=columns)

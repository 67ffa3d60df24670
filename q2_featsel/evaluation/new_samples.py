"""Scoring a shipped model on new samples, once their true outcome is known."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.evaluation.choice import ChosenFold
from q2_featsel.evaluation.held_out import held_out_tables
from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE, Plan
from q2_featsel.evaluation.records import FoldRecord, FoldTask, HeldOut
from q2_featsel.evaluation.scores import (
    COVARIATES,
    EXTERNAL,
    SIGNATURE,
    WITH_COVARIATES,
    EvaluationRun,
    Scores,
)
from q2_featsel.model.new_samples import read_true_outcome
from q2_featsel.model.prediction_table import COVARIATES_ALONE, PROBABILITY, column_names
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.model.signature import SignatureModel
from q2_featsel.stats.metrics import scored_classes
from q2_featsel.study.alignment import SampleIndex
from q2_featsel.study.columns import Column
from q2_featsel.study.losses import SampleFilter
from q2_featsel.study.outcomes.numbers import QUANTILE_RANKS
from q2_featsel.study.record import SampleRecord


def score_new_samples(
    model: SignatureModel, predicted: pd.DataFrame, outcome: Any, groups: Any = None
) -> Scores:
    """The scores of a `prediction_table`, as those of one test table. Columns are matched by id."""
    index = SampleIndex(len(predicted), predicted.index, missing_samples="ignore")
    classes = model.outcome.classes
    truth, observed = read_true_outcome(model, index, outcome)
    remedy = "Give the outcome of these samples, or leave `metadata` out."
    usable = SampleFilter(predicted.index.to_numpy(), remedy=remedy)
    usable.drop(predicted["prediction"].isna().to_numpy(), "No prediction")
    usable.drop_blanks(truth)
    if classes:
        usable.drop(observed < 0, "Not one of the model's classes")
    units = np.arange(len(predicted))
    if groups is not None:
        groups = Column.read(index.align(groups, "groups").values, "groups")
        usable.drop_blanks(groups)
        units = groups.categories()[0]

    rows = usable.rows
    predicted, observed, units = predicted.iloc[rows], observed[rows], units[rows]
    n_units = len(np.unique(units))
    sizes = np.bincount(observed, minlength=len(classes)) if classes else ()
    adjusted = replace(
        model.training.adjusted,
        groups=None if groups is None else groups.name,
        n_groups=None if groups is None else n_units,
        covariates=[coding.name for coding in model.encoder.codings],
    )
    run = EvaluationRun(
        outcome=replace(model.outcome, name=truth.name, class_sizes=list(map(int, sizes))),
        samples=SampleRecord(len(predicted), usable.left_out),
        adjusted=adjusted,
        notes=[],
        metric="auc" if classes else "r2",
        plan=Plan([OWN_CHOICE], [OWN_SIZE], [WEIGHTED_RIDGE]),
        classifiers=[WEIGHTED_RIDGE],
        abundance=model.abundance.kind,
        folds=1,
        repeats=1,
        inner_folds=0,
        holdout=None,
        test=None,
        n_units=n_units,
        n_features=len(model.features),
    )
    no_folds = ("folds", "grid", "stability", "frequencies", "learning_curve", "timings")
    tables = held_out_tables(run, [_as_fold(model, predicted, observed, units)])
    return Scores(run, **{name: pd.DataFrame() for name in no_folds}, **tables)


def _as_fold(
    model: SignatureModel, predicted: pd.DataFrame, observed: np.ndarray, units: np.ndarray
) -> ChosenFold:
    classes, zeros = model.outcome.classes, np.zeros(len(predicted), np.int64)

    def on_models_scale(values: np.ndarray) -> np.ndarray:
        if not model.quantiles:
            return values
        # Equal quantiles share their mean rank.
        quantiles, codes = np.unique(model.quantiles, return_inverse=True)
        return np.interp(values, quantiles, np.bincount(codes, QUANTILE_RANKS) / np.bincount(codes))

    def read(prefix: str) -> np.ndarray:
        return on_models_scale(predicted[column_names(model, prefix)].to_numpy(float))

    values = read(PROBABILITY if classes else "prediction")
    columns = list(scored_classes(len(classes))) or [0]
    evidence = {SIGNATURE: values[:, columns]}
    if model.encoder.kept:
        alone = read(COVARIATES_ALONE)[:, columns]
        evidence |= {COVARIATES: alone, WITH_COVARIATES: evidence[SIGNATURE]}
    base = [size / model.training.n_samples for size in model.outcome.class_sizes]
    base = base or model.without_features.intercepts
    record = FoldRecord(
        FoldTask(EXTERNAL),
        n_train=model.training.n_samples,
        n_test=len(predicted),
        held_out=HeldOut(
            predicted.index.to_numpy(), units, on_models_scale(observed), zeros, zeros
        ),
        base=base,
        reference=None if classes else zeros + base[0],
    )
    threshold = np.nan if model.threshold is None else model.threshold
    return ChosenFold(record, 0, evidence, values if classes else None, threshold)

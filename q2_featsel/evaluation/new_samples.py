"""Scoring a shipped model on new samples, once their true outcome is known."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.evaluation.choice import ChosenFold
from q2_featsel.evaluation.held_out import held_out_tables
from q2_featsel.evaluation.names import COVARIATES, EXTERNAL, SIGNATURE, WITH_COVARIATES
from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE, Plan
from q2_featsel.evaluation.records import FoldRecord, FoldTask, HeldOut
from q2_featsel.evaluation.scores import EvaluationRun, Scores
from q2_featsel.model.families import ModelOutput
from q2_featsel.model.new_samples import COVARIATES_ALONE, read_true_outcome
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.model.signature import SignatureModel
from q2_featsel.study.alignment import SampleIndex
from q2_featsel.study.columns import Column
from q2_featsel.study.losses import SampleFilter
from q2_featsel.study.record import SampleRecord


def score_new_samples(
    model: SignatureModel, predicted: pd.DataFrame, outcome: Any, groups: Any = None
) -> Scores:
    """The scores of a `prediction_table`, as those of one test table. Columns are matched by id."""
    index = SampleIndex(len(predicted), predicted.index, missing_samples="ignore")
    truth, observed = read_true_outcome(model, index, outcome)
    remedy = "Give the outcome of these samples, or leave `metadata` out."
    usable = SampleFilter(predicted.index.to_numpy(), remedy=remedy)
    usable.drop(predicted["prediction"].isna().to_numpy(), "No prediction")
    usable.drop_blanks(truth)
    usable.drop(model.family.is_foreign(observed), "Not one of the model's classes")
    units = np.arange(len(predicted))
    if groups is not None:
        groups = Column.read(index.align(groups, "groups").values, "groups")
        usable.drop_blanks(groups)
        units = groups.categories()[0]

    rows = usable.rows
    predicted, observed, units = predicted.iloc[rows], observed[rows], units[rows]
    n_units = len(np.unique(units))
    known = replace(model.family.outcome_of(observed), name=truth.name)
    adjusted = replace(
        model.training.adjusted,
        groups=None if groups is None else groups.name,
        n_groups=None if groups is None else n_units,
        covariates=[coding.name for coding in model.encoder.codings],
    )
    run = EvaluationRun(
        outcome=known.describe(),
        samples=SampleRecord(len(predicted), usable.left_out),
        adjusted=adjusted,
        notes=[],
        metric=known.metric,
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
    family, zeros = model.family, np.zeros(len(predicted), np.int64)

    def read(prefix: str | None = None) -> ModelOutput:
        return family.from_columns(predicted[family.column_names(prefix)].to_numpy(float))

    both = read()
    evidence = {SIGNATURE: both.evidence}
    if model.encoder.kept:
        evidence |= {COVARIATES: read(COVARIATES_ALONE).evidence, WITH_COVARIATES: both.evidence}
    observed = family.on_models_scale(observed)
    record = FoldRecord(
        FoldTask(EXTERNAL),
        n_train=model.training.n_samples,
        n_test=len(predicted),
        held_out=HeldOut(predicted.index.to_numpy(), units, observed, zeros, zeros),
        base=family.base(model.without_features.intercepts[0]),
    )
    return ChosenFold(record, 0, evidence, both.probabilities, model.threshold)

"""Predictions as a table, with a row for every sample that was given."""

import numpy as np
import pandas as pd

from q2_featsel.model.new_samples import NewSamples
from q2_featsel.model.signature import ModelOutput, SignatureModel
from q2_featsel.study.intake import EMPTY_SAMPLE

PROBABILITY, COVARIATES_ALONE, NO_CAUTION = "probability", "covariates_alone", "none"


def prediction_table(model: SignatureModel, samples: NewSamples) -> pd.DataFrame:
    """An empty sample, or one that lacks a covariate, has a caution and no prediction."""
    found, classes = samples.predict(model), np.array(model.outcome.classes, dtype=object)
    if len(classes):
        columns = {"prediction": classes[found.both.prediction]}
        columns |= _columns(model, found.both, PROBABILITY)
    else:
        columns = _columns(model, found.both, "prediction")
    if found.above_threshold is not None:
        columns["above_threshold"] = np.where(found.above_threshold, "yes", "no").astype(object)
    if model.encoder.kept:
        columns |= _columns(model, found.covariates, COVARIATES_ALONE)
    usable = samples.usable
    table = pd.DataFrame(columns, usable.rows)
    if EMPTY_SAMPLE in found.unlike:
        table = table[~found.unlike[EMPTY_SAMPLE]].reindex(usable.rows)

    cautions = np.full(len(usable.ids), NO_CAUTION, dtype=object)
    # A sample shows one caution. Writing in reverse lets the first, gravest reason win.
    for reason, unlike in reversed(found.unlike.items()):
        cautions[usable.rows[unlike]] = reason
    for reason, rows in usable.dropped.items():
        cautions[rows] = reason
    table = table.assign(coverage=found.coverage).reindex(np.arange(len(cautions)))
    return table.assign(caution=cautions).set_axis(usable.ids)


def column_names(model: SignatureModel, prefix: str) -> list[str]:
    """One for each class, or one for a number."""
    return [f"{prefix}:{label}" for label in model.outcome.classes] or [prefix]


def _columns(model: SignatureModel, estimate: ModelOutput, prefix: str) -> dict[str, np.ndarray]:
    values = estimate.probabilities
    values = model.in_own_units(estimate.evidence) if values is None else values
    return dict(zip(column_names(model, prefix), values.T, strict=True))

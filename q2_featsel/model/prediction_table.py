"""Predictions as a table, with a row for every sample that was given."""

import numpy as np
import pandas as pd

from q2_featsel.model.new_samples import NewSamples
from q2_featsel.model.signature import SignatureModel
from q2_featsel.study.intake import EMPTY_SAMPLE

COVARIATES_ALONE, NO_CAUTION = "covariates_alone", "none"


def prediction_table(model: SignatureModel, samples: NewSamples) -> pd.DataFrame:
    """An empty sample, or one that lacks a covariate, has a caution and no prediction."""
    found, family = samples.predict(model), model.family
    columns = {"prediction": family.labels(found.both)}
    columns |= zip(family.column_names(), family.columns(found.both).T, strict=True)
    if found.above_threshold is not None:
        columns["above_threshold"] = np.where(found.above_threshold, "yes", "no").astype(object)
    if model.encoder.kept:
        names = family.column_names(COVARIATES_ALONE)
        columns |= zip(names, family.columns(found.covariates).T, strict=True)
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

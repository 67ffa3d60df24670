"""Samples that are to be predicted: their way in, and the table of their predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.model.reference import OTHER_IDS, WHOLE_TABLE, is_among, too_few
from q2_featsel.model.signature import Predictions, SignatureModel
from q2_featsel.study.alignment import SampleIndex
from q2_featsel.study.columns import Column, casefold
from q2_featsel.study.covariates import Coding, Covariate
from q2_featsel.study.intake import EMPTY_SAMPLE, NOT_IN_METADATA, named_columns, read_table
from q2_featsel.study.losses import SampleFilter
from q2_featsel.study.tables import take

_FILL_IN = (
    "The model needs every covariate of a sample. Fill in the values, or leave those samples out."
)
COVARIATES_ALONE, NO_CAUTION = "covariates_alone", "none"


@dataclass(frozen=True)
class NewSamples:
    """Samples that a model can predict, in the order in which they were given."""

    table: sparse.csc_array
    feature_ids: np.ndarray
    covariates: list[Covariate]
    # These two cover all the samples that were given. Those that lack a covariate are dropped.
    index: SampleIndex
    usable: SampleFilter

    @classmethod
    def read(
        cls,
        model: SignatureModel,
        table: Any,
        covariates: Any = None,
        sample_ids: Any = None,
        feature_ids: Any = None,
        missing_samples: str = "error",
    ) -> "NewSamples":
        """Check a table and covariates against a model. The arguments are those of `take_in`."""
        scale = model.abundance.scale
        table, sample_ids, feature_ids = read_table(table, scale, sample_ids, feature_ids)
        index = SampleIndex(table.shape[0], sample_ids, feature_ids, missing_samples)
        feature_ids = _ids_as_in_model(model, feature_ids, table.shape[1])
        _check_table(model, table, feature_ids)

        names = np.arange(index.size) if sample_ids is None else np.asarray(sample_ids)
        usable, codings = SampleFilter(names, remedy=_FILL_IN), model.encoder.codings
        columns = []
        for coding, given in zip(codings, _named(model, covariates), strict=True):
            aligned = index.align(given, coding.name)
            usable.drop(aligned.absent, NOT_IN_METADATA)
            columns.append(Column.read(aligned.values, coding.name).without_sentinels())
        usable.drop_blanks(*columns)
        pairs = zip(codings, columns, strict=True)
        sources = [_coded(coding, column.subset(usable.rows)) for coding, column in pairs]
        return cls(take(table, usable.rows), feature_ids, sources, index, usable)

    def check_none_left_out(self) -> None:
        if left_out := self.usable.left_out:
            causes = " ".join(f"{reason}: {quote_some(ids)}." for reason, ids in left_out.items())
            raise InputError(f"{causes} {_FILL_IN}")

    def predict(self, model: SignatureModel) -> Predictions:
        return model.predict(self.table, self.feature_ids, self.covariates)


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


def read_true_outcome(
    model: SignatureModel, index: SampleIndex, outcome: Any
) -> tuple[Column, np.ndarray]:
    """The column, and its numbers or the model's class codes: -1 for a blank or another class."""
    values = index.align(outcome, "outcome").values
    truth = Column.read(values, "outcome", keep=model.outcome.classes)
    return truth, model.family.read_observed(truth)


def _check_table(model: SignatureModel, table: sparse.csc_array, feature_ids: np.ndarray) -> None:
    """Refuse a table that shares too little with the model, or was cut down to it."""
    if not model.features:
        return
    table, feature_ids = model.level.transform(table, feature_ids)
    n_samples, own, reference = table.shape[0], model.feature_ids, model.reference
    found, prevalence = is_among(own, feature_ids), [f.prevalence for f in model.features]
    # A few samples may well have none of a small panel; the common features then decide.
    common = [each.id for each in reference.common] if reference else []
    unrelated = not found.any() and (
        not reference
        or not is_among(common, feature_ids).any()
        or reference.lacking(feature_ids, n_samples)
    )
    if unrelated or too_few(found, prevalence, n_samples, model.importances):
        raise InputError(
            f"The table shares too little with the model: it has {found.sum():,} of the "
            f"model's {len(own):,} features, which carry {model.importances @ found:.0%} of its "
            f"weight. The model has {quote_some(own[~found][:2])}, and the table "
            f"{quote_some(feature_ids[:2])}. {OTHER_IDS}"
        )
    if reference and reference.needs_whole_table and model.abundance.kind != "presence":
        # Other features count only if some sample has them.
        others = np.diff(table.indptr)[~is_among(feature_ids, own)].any()
        evidence = reference.lacking(feature_ids if others else own, n_samples, own)
        # A simple community can consist of one or two features of a panel.
        if found.all() and len(feature_ids) == len(own) > 2:
            evidence = evidence or "it has those and no other"
        if evidence:
            raise InputError(
                f"The table looks cut down to the model's features: {evidence}. {WHOLE_TABLE}"
            )


def _ids_as_in_model(model: SignatureModel, ids: pd.Index | None, n_columns: int) -> np.ndarray:
    """A table's feature ids as the model has them: text, whole numbers or positions."""
    numbered = not model.features or isinstance(model.features[0].id, int)
    if ids is not None:
        texts = pd.Index([str(each) for each in ids.tolist()], dtype=object)
        if texts.has_duplicates:
            raise InputError(
                f"The table repeats the feature ids {quote_some(texts[texts.duplicated()])}. Add "
                "up the columns that share an id."
            )
        if not (numbered and model.features):
            return texts.to_numpy()
        if texts.str.fullmatch(r"\d{1,18}").all():
            return texts.to_numpy().astype(np.int64)
    if numbered and n_columns == model.training.n_columns:
        return np.arange(n_columns)
    if numbered:
        raise InputError(
            f"The model knows its features by position, among {model.training.n_columns:,} "
            f"columns, and this table has {n_columns:,}. Give the same columns in the same order, "
            "or train on a DataFrame, so that features are matched by id."
        )
    raise InputError(
        f"The model knows its features by id ({quote_some(model.feature_ids[:2])}), and this table "
        "has none. Give a DataFrame of samples by features."
    )


def _named(model: SignatureModel, covariates: Any) -> list[Any]:
    """The column of each of the model's covariates. Any others are ignored."""
    wanted = [coding.name for coding in model.encoder.codings]
    given = dict(named_columns(covariates)) if wanted else {}
    if absent := [name for name in wanted if name not in given]:
        has = f"; it has {quote_some(given, 20)}" if given else ""
        raise InputError(
            f"The model needs the covariate(s) {quote_some(absent, 20)}, which `covariates` lacks"
            f"{has}. Give them under those names, or train a model without them."
        )
    return [given[name] for name in wanted]


def _coded(coding: Coding, column: Column) -> Covariate:
    """A column read as the model's coding says, whatever these few values may look like."""
    if coding.levels is None:
        return Covariate(coding.name, column.with_amounts().numbers(), categorical=False)
    covariate, known = Covariate.of_categories(column), set(map(casefold, coding.levels))
    if unseen := [level for level in covariate.levels if casefold(level) not in known]:
        if len(coding.amounts) > 2 and not column.declared_categorical:
            return Covariate.of_values(column.with_amounts())
        raise InputError(
            f"The covariate {coding.name!r} has {quote_some(unseen)}, which training did not see; "
            f"the model knows {quote_some(coding.levels, 20)}. Respell them, or leave those "
            "samples out. To predict new batches or sites, train with that column as `cohorts`."
        )
    return covariate

"""The visualizers: each checks its inputs against one another, and writes a page."""

import biom
import numpy as np
import pandas as pd
import qiime2

from q2_featsel.errors import InputError, quote_some
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.intake import read_study
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.selectors.catalogue import ConfiguredSelector
from q2_featsel.selectors.record import Details
from q2_featsel.stats.agreement import compare_selections
from q2_featsel.stats.distributions import distributions
from q2_featsel.stats.effect_names import EFFECT_SIZE
from q2_featsel.stats.enrichment import column_terms, enrichment, taxon_terms
from q2_featsel.study.outcomes.classes import requested_names
from q2_featsel.study.study import Study
from q2_featsel.types.importance import ImportanceTable
from q2_featsel.visualizers.signature import (
    Markers,
    is_study_of,
    read_signature,
    sample_times,
    taxonomy_cautions,
    with_names,
)
from q2_featsel.wording import count

DIFFERENCES_SHOWN = 15


def abundance_differences(
    output_dir: str,
    table: biom.Table,
    importance: ImportanceTable,
    metadata: qiime2.MetadataColumn,
    taxonomy: pd.Series = None,
    details: Details = None,  # type: ignore[assignment]
    n_features: int = DIFFERENCES_SHOWN,
    outcome: str = "auto",
    classes: list | None = None,
    groups: qiime2.MetadataColumn = None,
    missing_samples: str = "error",
    level: str = "auto",
) -> None:
    from q2_featsel.preprocessing.preparation import choose_rows
    from q2_featsel.visualizers.pages.report import write_differences

    if details is None:
        study = read_study(
            table,
            metadata,
            groups=groups,
            outcome=outcome,
            classes=classes,
            missing_samples=missing_samples,
            infer_time=False,
        )
        study = choose_rows(study, PreparationSettings(level=level))[0]
    else:
        _check_same_run(importance, details)
        study = _study_of_run(table, metadata, groups, details, outcome, classes, missing_samples)
    recorded = None
    if details and is_study_of(details.run, study):
        _check_same_values(study, details)
        recorded = details.features
    markers = find_markers(study, importance, taxonomy, n_features, recorded)
    write_differences(output_dir, markers, details.run if details else None)


def report(
    output_dir: str,
    table: biom.Table,
    importance: ImportanceTable,
    details: Details,
    metadata: qiime2.MetadataColumn,
    scores: Scores = None,  # type: ignore[assignment]
    taxonomy: pd.Series = None,
    groups: qiime2.MetadataColumn = None,
) -> None:
    from q2_featsel.visualizers.pages.report import write_report

    _check_same_run(importance, details)
    study = _study_of_run(table, metadata, groups, details)
    if not is_study_of(details.run, study):
        raise InputError(
            f"Column {metadata.name!r} is not the outcome that the run in `details` had, "
            f"{details.run.outcome.name!r}: its name or its labels differ. Give that column."
        )
    _check_same_values(study, details)
    if scores is not None:
        from q2_featsel.evaluation.comparison import check_same_method

        check_same_method(scores, details.run)
    markers = find_markers(study, importance, taxonomy, DIFFERENCES_SHOWN, details.features)
    spread = distributions(study, markers.statistics.values, sample_times(details.run, study))
    write_report(output_dir, markers, spread, details, scores, taxonomy)


def summarize(output_dir: str, details: Details, taxonomy: pd.Series = None) -> None:
    from q2_featsel.visualizers.pages.summary import write_summary

    write_summary(output_dir, details, taxonomy)


def compare(
    output_dir: str,
    first: ImportanceTable,
    second: ImportanceTable,
    others: ImportanceTable = None,  # type: ignore[assignment]
    taxonomy: pd.Series = None,
    names: list | None = None,
    n_features: int | None = None,
) -> None:
    from q2_featsel.visualizers.pages.comparison import write_comparison

    importances = [first, second, *(others or ())]
    labels = ["first", "second", *(f"other {i}" for i in range(1, len(importances) - 1))]
    if names:
        labels = requested_names(names, names if len(names) > 1 else [])
    if len(labels) != len(importances):
        raise InputError(
            f"There are {len(importances)} selections, but `names` holds {len(labels)} different "
            f"name(s): {quote_some(labels)}. Give each its own, in the order first, second, others."
        )
    named = dict(zip(labels, importances, strict=True))
    signatures = {name: read_signature(frame, n_features) for name, frame in named.items()}
    write_comparison(output_dir, named, compare_selections(signatures), taxonomy, n_features)


def annotate(
    output_dir: str,
    importance: ImportanceTable,
    taxonomy: pd.Series = None,
    details: Details = None,  # type: ignore[assignment]
    rank: str = "all",
    annotations: qiime2.MetadataColumn = None,
    separator: str | None = None,
    n_features: int | None = None,
) -> None:
    from q2_featsel.visualizers.pages.annotation import write_annotation

    eligible = importance.index
    if details is not None:
        _check_same_run(importance, details)
        eligible = details.features.index[details.features["eligible"] == "yes"]
    if annotations is None:
        terms = taxon_terms(eligible, taxonomy, rank)
    else:
        terms = column_terms(eligible, annotations.to_series(), separator)
    features = with_names(read_signature(importance, n_features), taxonomy)
    found = enrichment(terms, features.index, eligible)
    write_annotation(output_dir, features, found, details.run if details else None)


def find_markers(
    study: Study,
    importance: pd.DataFrame,
    taxonomy: pd.Series | None,
    n_shown: int,
    recorded: pd.DataFrame | None = None,
) -> Markers:
    """The selected features in a study, with the statistics that pages show of them."""
    from q2_featsel.stats.marker_statistics import marker_statistics

    signature, in_table = read_signature(importance), pd.Index(study.feature_ids)
    if not importance.index.isin(in_table).any():
        raise InputError(
            f"The importance and the table have no feature in common: one has "
            f"{quote_some(importance.index[:3])}, the other {quote_some(in_table[:3])}. Give the "
            "table that the features were selected from, or one with the same kind of ids."
        )
    if in_table.isin(signature.index).all() and len(signature) < len(importance):
        raise InputError(
            "The table holds only the selected features, so relative abundances cannot be taken "
            "from it. Give the whole table, as it was before `filter-table`."
        )
    present = signature.index.isin(in_table)
    statistics = marker_statistics(study, signature.index[present], n_shown, recorded)
    features = with_names(signature[present], taxonomy).join(statistics.columns)
    cautions = taxonomy_cautions(features, taxonomy)
    if not present.all():
        cautions.append(
            f"The table lacks {count((~present).sum(), 'selected feature')}, not shown here: "
            f"{quote_some(signature.index[~present])}."
        )
    return Markers(study, features, statistics, cautions, n_shown)


def _check_same_run(importance: pd.DataFrame, details: Details) -> None:
    recorded = details.features.index[details.features["selected"] == "yes"]
    differing = recorded.symmetric_difference(read_signature(importance).index)
    if len(differing):
        raise InputError(
            "The importance and the details come from different selections: only one of them "
            f"selects {quote_some(differing, 3)}. Give the two outputs of one run."
        )


def _check_same_values(study: Study, details: Details) -> None:
    """A page draws from the table beside the run's statistics, so the two must agree."""
    from q2_featsel.stats.summary import describe

    if not details.run.fingerprint:
        return
    found = pd.DataFrame(describe(study), study.feature_ids)
    found = found[found.columns.intersection(details.features.columns)]
    if study.outcome.depends_on_others:  # Its values shift a little as samples are left out.
        found = found.filter(regex="^mean")
    if not study.scale.is_relative and EFFECT_SIZE not in details.features:
        # Format 2 may have described the shares of raw values.
        found = found.filter(regex="^prevalence")
    recorded = details.features[found.columns].reindex(found.index).astype(float)
    if not np.allclose(found, recorded, rtol=1e-4, atol=1e-7, equal_nan=True):
        raise InputError(
            f"The table, or the values in column {study.outcome.name!r}, are not those of the run "
            "in `details`: the features' statistics differ. Give the run's own inputs. "
            "To see its features in other data, use `abundance-differences` without `details`."
        )


def _study_of_run(
    table: biom.Table,
    metadata: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn | None,
    details: Details,
    outcome: str = "auto",
    classes: list | None = None,
    missing_samples: str = "error",
) -> Study:
    """The run's samples and rows, and its classes and groups unless the user names others."""
    from q2_featsel.preprocessing.preparation import choose_rows

    run, settings = details.run, ConfiguredSelector.of_run(details.run).typed_settings
    samples = pd.Index(run.samples.ids, name="id")
    n_rows = run.features.total + (run.adjusted.level.n_set_aside if run.adjusted.level else 0)
    absent = samples.difference(table.ids("sample"))
    if len(absent) or table.length("observation") != n_rows:
        raise InputError(
            "This is not the table of the run in `details`: it has "
            f"{table.length('observation'):,} features where that had {n_rows:,}, and lacks "
            f"{len(absent):,} of its samples. Give the table that the features were selected "
            "from. To see them in another table, use `abundance-differences` without `details`."
        )
    if metadata.name == run.outcome.name and outcome in ("auto", run.outcome.kind):
        classes = classes or run.outcome.classes or None
        # Naming classes turns a run's number into classes.
        outcome = "classes" if classes and not run.outcome.classes else run.outcome.kind
    if groups is None and run.samples.groups is not None:
        codes = [f"group {code:09}" for code in run.samples.groups]
        groups = qiime2.CategoricalMetadataColumn(
            pd.Series(codes, samples, dtype=object, name=run.adjusted.groups)
        )
    if len(samples) < table.length("sample"):
        table = table.filter(samples, inplace=False)
    study = read_study(
        table,
        metadata,
        groups=groups,
        outcome=outcome,
        classes=classes,
        missing_samples=missing_samples,
        real_valued=run.scale.admits_negatives,
        infer_time=False,
    )
    # Format 1, which has no fingerprint, always used every row.
    return choose_rows(study, settings)[0] if run.fingerprint else study

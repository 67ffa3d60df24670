"""The visualizers: each checks its inputs against one another, and writes a page."""

from typing import TYPE_CHECKING

import biom
import pandas as pd
import qiime2

from q2_featsel.errors import InputError, quote_some
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.intake import read_study
from q2_featsel.types.details import Details
from q2_featsel.types.importance import ImportanceTable

if TYPE_CHECKING:
    from q2_featsel.study.study import Study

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
) -> None:
    from q2_featsel.visualizers.pages.report import write_differences
    from q2_featsel.visualizers.signature import Markers

    if details is None:
        study = read_study(
            table,
            metadata,
            groups=groups,
            outcome=outcome,
            classes=classes,
            missing_samples=missing_samples,
            will_shuffle=False,
        )
    else:
        _check_same_run(importance, details)
        study = _study_of_run(table, metadata, groups, details, outcome, classes, missing_samples)
    markers = Markers.find(study, importance, taxonomy)
    write_differences(output_dir, markers, details.run if details else None, n_features)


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
    from q2_featsel.visualizers.signature import Markers

    _check_same_run(importance, details)
    study = _study_of_run(table, metadata, groups, details)
    if study.outcome.describe() != details.run["outcome"]:
        raise InputError(
            f"Column {metadata.name!r} is not the outcome that the run in `details` had, "
            f"{details.run['outcome']['name']!r}: its name or its labels differ. Give that column."
        )
    if scores is not None:
        _check_scores(scores, details)
    markers = Markers.find(study, importance, taxonomy)
    # The run's directions are given its covariates, which this study lacks.
    markers.features.update(details.features.filter(["direction", "higher_in"]))
    write_report(output_dir, markers, details.run, scores, DIFFERENCES_SHOWN)


def summarize(output_dir: str, details: Details, taxonomy: pd.Series = None) -> None:
    from q2_featsel.visualizers.pages.summary import write_summary

    write_summary(output_dir, details.run, details.features, taxonomy)


def compare(
    output_dir: str,
    first: ImportanceTable,
    second: ImportanceTable,
    others: ImportanceTable = None,  # type: ignore[assignment]
    taxonomy: pd.Series = None,
    names: list | None = None,
    n_features: int | None = None,
) -> None:
    from q2_featsel.study.outcome import requested_names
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
    write_comparison(output_dir, dict(zip(labels, importances, strict=True)), taxonomy, n_features)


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
    from q2_featsel.stats.enrichment import column_terms, taxon_terms
    from q2_featsel.visualizers.pages.annotation import write_annotation
    from q2_featsel.visualizers.signature import read_signature, with_names

    eligible = importance.index
    if details is not None:
        _check_same_run(importance, details)
        eligible = details.features.index[details.features["eligible"] == "yes"]
    if annotations is None:
        terms = taxon_terms(eligible, taxonomy, rank)
    else:
        terms = column_terms(eligible, annotations.to_series(), separator)
    features = with_names(read_signature(importance, n_features), taxonomy)
    write_annotation(output_dir, features, eligible, terms, details.run if details else None)


def _check_same_run(importance: pd.DataFrame, details: Details) -> None:
    from q2_featsel.visualizers.signature import read_signature

    recorded = details.features.index[details.features["selected"] == "yes"]
    differing = recorded.symmetric_difference(read_signature(importance).index)
    if len(differing):
        raise InputError(
            "The importance and the details come from different selections: only one of them "
            f"selects {quote_some(differing, 3)}. Give the two outputs of one run."
        )


def _check_scores(scores: Scores, details: Details) -> None:
    """The report credits its selection with the scores, so they must be that method's alone."""
    from q2_featsel.evaluation.catalogue import SELECTORS
    from q2_featsel.visualizers.text.answer import method_name

    plan, run = scores.run["plan"], details.run
    if scores.run["outcome"] != run["outcome"]:
        raise InputError(
            "The scores and the details differ in their outcome, classes or samples. Give scores "
            "for the same table and metadata, or leave them out."
        )
    evaluated = set()
    for entry in map(SELECTORS.__getitem__, plan["selectors"]):
        settings = entry.build().get_params()
        method = method_name({"action": entry.action.replace("_", "-"), "settings": settings})
        evaluated |= {(method, size or settings["n_features"]) for size in plan["sizes"]}
    if evaluated != {(method_name(run), run["settings"]["n_features"])}:
        raise InputError(
            f"The scores are for {quote_some(plan['selectors'])} at sizes {plan['sizes']}, but the "
            f"selection was made by {method_name(run)}. Run `evaluate` with just that selector at "
            "that size (0 where it chose its own), or leave the scores out."
        )


def _study_of_run(
    table: biom.Table,
    metadata: qiime2.MetadataColumn,
    groups: qiime2.MetadataColumn | None,
    details: Details,
    outcome: str = "auto",
    classes: list | None = None,
    missing_samples: str = "error",
) -> "Study":
    """The run's samples, and its classes and groups unless the user names others."""
    run = details.run
    samples = pd.Index(run["samples"]["ids"], name="id")
    absent = samples.difference(table.ids("sample"))
    if len(absent) or table.length("observation") != run["features"]["total"]:
        raise InputError(
            "This is not the table of the run in `details`: it has "
            f"{table.length('observation'):,} features where that had "
            f"{run['features']['total']:,}, and lacks {len(absent):,} of its samples. Give the "
            "table that the features were selected from. To see them in another table, use "
            "`abundance-differences` without `details`."
        )
    if metadata.name == run["outcome"]["name"] and outcome in ("auto", run["outcome"]["kind"]):
        classes = classes or run["outcome"]["classes"] or None
        outcome = "classes" if classes else "number"
    if groups is None and run["samples"]["groups"] is not None:
        codes = [f"group {code:09}" for code in run["samples"]["groups"]]
        groups = qiime2.CategoricalMetadataColumn(
            pd.Series(codes, samples, dtype=object, name=run["adjusted"]["groups"])
        )
    if len(samples) < table.length("sample"):
        table = table.filter(samples, inplace=False)
    return read_study(
        table,
        metadata,
        groups=groups,
        outcome=outcome,
        classes=classes,
        missing_samples=missing_samples,
        real_valued=run["resolved"]["abundance"] == "raw",
        will_shuffle=False,
    )

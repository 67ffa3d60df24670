"""The types and help of the inputs, parameters and outputs that actions share."""

import math
from collections.abc import Mapping
from typing import Any

import qiime2.plugin
from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from qiime2.plugin import (
    Bool,
    Categorical,
    Choices,
    Float,
    Int,
    List,
    Metadata,
    MetadataColumn,
    Numeric,
    Range,
    Str,
)

from q2_featsel import parameters
from q2_featsel.selectors.spec import SelectorSettings
from q2_featsel.types.details import SelectionDetails
from q2_featsel.types.importance import Importance

# For each name, its QIIME 2 type and its help.
Specs = Mapping[str, tuple[Any, str]]

COLUMN = MetadataColumn[Categorical | Numeric]
COUNT = Int % Range(1, None)
IMPORTANCE = FeatureData[Importance]
DETAILS = FeatureData[SelectionDetails]

TAXONOMY: Specs = {"taxonomy": (FeatureData[Taxonomy], "Lineages, to name the features.")}
TABLE: Specs = {
    "table": (
        FeatureTable[Frequency | RelativeFrequency],
        "Counts or proportions of taxa, genes or pathways in each sample. Counts are better: "
        "they let sequencing depth be corrected exactly.",
    )
}


def qiime_type(domain: parameters.Domain) -> Any:
    match domain:
        case parameters.Number(low, high, whole, excludes_low):
            bounded = math.isfinite(high)
            limits = Range(
                low,
                high if bounded else None,
                inclusive_start=not excludes_low,
                inclusive_end=bounded,
            )
            return (Int if whole else Float) % limits
        case parameters.OneOf(choices):
            return Str % Choices(list(choices))
        case parameters.Flag():
            return Bool
        case parameters.Names():
            return List[Str]
        case parameters.Threads() if hasattr(qiime2.plugin, "Threads"):  # not in 2022.11
            return qiime2.plugin.Threads
    return Int % Range(0, None)


def declared(settings: type, *names: str) -> Specs:
    """The parameters of a settings dataclass: all, or these."""
    found = parameters.parameters_of(settings)
    return {name: (qiime_type(found[name].domain), found[name].help) for name in names or found}


DESIGN: Specs = {
    "groups": (
        COLUMN,
        "The subject, cage or site that each sample comes from. Give it whenever one has "
        "several samples, or differences between subjects will pass for markers.",
    ),
    "time": (
        COLUMN,
        "When each sample was taken, such as the day. It orders each group's samples, and is "
        "adjusted for where it can be told from the outcome.",
    ),
    "covariates": (
        Metadata,
        "Metadata with confounders to adjust for, such as batch, age or medication.",
    ),
    "covariate_columns": (
        List[Str],
        "The columns of `covariates` to adjust for. Needed unless there is just one.",
    ),
    "cohorts": (
        COLUMN,
        "The study or site, where several are pooled. Each is adjusted for, reported and held "
        "out in turn, and no marker may rest on one alone.",
    ),
}
_READING: Specs = {
    "metadata": (
        COLUMN,
        "The outcome: two classes, several, or a number. Samples with a blank, NA, 'not "
        "provided' or the like are left out and counted.",
    ),
    "missing_samples": (
        Str % Choices("error", "ignore"),
        "Whether to stop, or to leave them out, when the metadata lacks some samples.",
    ),
}
SHARED: Specs = {**_READING, **DESIGN, **declared(SelectorSettings)}

# The pipelines have many parameters, so they give these a line each.
BRIEF = {
    "table": "Counts (best) or proportions.",
    "metadata": "The outcome: classes or a number.",
    "groups": "The subject, cage or site. Give it whenever one has several samples.",
    "time": "The order within each group.",
    "covariates": "Confounders, such as batch or age.",
    "covariate_columns": "Which columns of `covariates`.",
    "cohorts": "The study, where several are pooled.",
    "outcome": "How to read the outcome.",
    "classes": "The classes to keep; the first is the reference.",
    "missing_samples": "If the metadata lacks samples.",
    "level": "Which rows of a nested table.",
    "abundance": "The scale of the features.",
    "min_prevalence": "Least share of samples to be in.",
    "min_abundance": "Counts as present above this.",
    "depth_correction": "Even out sequencing depth.",
    "random_state": "The seed.",
    "n_jobs": "Threads; 0 for every core.",
    "importance": "The selection.",
    "details": "Each feature's effects, p and q.",
}
IN_FULL = "`npfs` explains the shared options in full."


def brief(specs: Specs) -> Specs:
    return {name: (kind, BRIEF.get(name, text)) for name, (kind, text) in specs.items()}


SELECTOR_OUTPUTS: Specs = {
    "importance": (
        IMPORTANCE,
        "Every feature, best first. The importance is positive exactly for the selected ones.",
    ),
    "details": (
        DETAILS,
        "Each feature's rank, scores, effects and class means; the settings; and the samples "
        "left out. See it with `summarize` or `qiime metadata tabulate`.",
    ),
}

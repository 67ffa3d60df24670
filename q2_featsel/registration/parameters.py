"""The types and help of shared parameters, and the one way in which actions are registered."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import qiime2.plugin
from q2_types.feature_data import FeatureData
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from qiime2.plugin import (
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

from q2_featsel import limits
from q2_featsel.registration.plugin import citations as bibliography
from q2_featsel.registration.plugin import plugin
from q2_featsel.types.details import SelectionDetails
from q2_featsel.types.importance import Importance

# For each name, its QIIME 2 type and its help.
Specs = Mapping[str, tuple[Any, str]]

COLUMN = MetadataColumn[Categorical | Numeric]
COUNT = Int % Range(1, None)
SHARE = Float % Range(0, 1, inclusive_end=True)
OPEN_SHARE = Float % Range(0, 1, inclusive_start=False, inclusive_end=True)
IMPORTANCE = FeatureData[Importance]
DETAILS = FeatureData[SelectionDetails]

TABLE: Specs = {
    "table": (
        FeatureTable[Frequency | RelativeFrequency],
        "Counts or proportions of taxa, genes or pathways in each sample. Counts are better: "
        "they let sequencing depth be corrected.",
    )
}

SHARED: Specs = {
    "metadata": (
        COLUMN,
        "The outcome: two classes, several, or a number. Samples with a blank, NA, 'not "
        "provided' or the like are left out and counted.",
    ),
    "outcome": (
        Str % Choices("auto", "classes", "number"),
        "How to read the outcome. 'auto' takes text and any two values as classes, asks you to "
        "choose for 3 to 6 whole numbers, and takes the rest as a number.",
    ),
    "classes": (
        List[Str],
        "Keep only these classes. The first is the reference: a positive effect means higher "
        "outside it. Default: all, with a label such as control, healthy or no first.",
    ),
    "groups": (
        COLUMN,
        "The subject, cage or site that each sample comes from. Give it whenever one has "
        "several samples, or differences between subjects will pass for markers.",
    ),
    "time": (COLUMN, "The order of the samples within each group, such as the day."),
    "covariates": (
        Metadata,
        "Metadata with confounders to adjust for, such as cohort, batch, age or medication.",
    ),
    "covariate_columns": (
        List[Str],
        "The columns of `covariates` to adjust for. Needed unless the file holds just one "
        "besides the outcome, groups and time.",
    ),
    "missing_samples": (
        Str % Choices("error", "ignore"),
        "Whether to stop, or to leave them out, when the table has samples that the metadata "
        "lacks.",
    ),
    "abundance": (
        Str % Choices("auto", "relative", "log", "clr", "presence", "raw"),
        "The scale of the features. 'auto' is 'log' for linear models and 'relative' for the "
        "rest. 'raw' takes the values as they are, with no correction for depth.",
    ),
    "min_prevalence": (
        SHARE,
        "Consider only features that are above `min_abundance` in at least this share of samples.",
    ),
    "min_abundance": (
        Float % Range(0, None),
        "The value, in the table's own units, above which a feature counts for `min_prevalence`.",
    ),
    "depth_correction": (
        Str % Choices("auto", "none"),
        "'auto' thins the deeper samples when sequencing depth is associated with the outcome, "
        "and otherwise changes nothing. No sample is dropped.",
    ),
    "random_state": (Int % Range(0, None), "The seed. The same seed gives the same result."),
    "n_jobs": (
        # The oldest supported framework has no Threads.
        getattr(qiime2.plugin, "Threads", Int % Range(0, None)),
        "Threads to use; 0 for every available core. The result does not depend on it.",
    ),
}

RESAMPLING: Specs = {
    "picks": (
        COUNT,
        "Features picked in each bootstrap. Unset, this starts at 15 and doubles while that many "
        f"are kept, up to {limits.MAX_ADAPTIVE_PICKS}; with `n_features` it is that number.",
    ),
    "n_bootstraps": (
        Int % Range(1, limits.MAX_BOOTSTRAPS, inclusive_end=True),
        "How many times to resample the samples, or the groups.",
    ),
    "fdr": (
        OPEN_SHARE,
        "The share of false discoveries to allow, as estimated from 19 shuffled outcomes. 1 "
        "turns the shuffling off and gives the published NPFS rule, which also selects from noise.",
    ),
    "n_features": (
        COUNT,
        "Rank this many features and test none. Unset, the data decide the number, which may be "
        "zero.",
    ),
}

SELECTOR_OUTPUTS: Specs = {
    "importance": (
        IMPORTANCE,
        "Every feature, best first. The importance is positive exactly for the selected ones.",
    ),
    "details": (
        DETAILS,
        "Each feature's rank, scores, class means and direction; the settings; and the samples "
        "left out. See it with `summarize` or `qiime metadata tabulate`.",
    ),
}


def register(
    kind: Any,
    function: Callable[..., Any],
    *,
    inputs: Specs,
    parameters: Specs,
    outputs: Specs | None = None,
    citations: Sequence[str] = (),
    **rest: Any,
) -> None:
    """Add an action to `plugin.methods`, `.pipelines` or `.visualizers`. Citations are keys."""

    def part(specs: Specs, index: int) -> dict[str, Any]:
        return {name: spec[index] for name, spec in specs.items()}

    if outputs is not None:
        rest |= {"outputs": list(part(outputs, 0).items()), "output_descriptions": part(outputs, 1)}
    kind.register_function(
        function=function,
        inputs=part(inputs, 0),
        input_descriptions=part(inputs, 1),
        parameters=part(parameters, 0),
        parameter_descriptions=part(parameters, 1),
        citations=[bibliography[key] for key in citations],
        **rest,
    )


def register_selector(function: Callable[..., Any], *, parameters: Specs, **rest: Any) -> None:
    """Add a `study_action` with its own `parameters`, name, description, citations and examples."""
    register(
        plugin.methods,
        function,
        inputs=TABLE,
        parameters={**SHARED, **parameters},
        outputs=SELECTOR_OUTPUTS,
        **rest,
    )

"""`abundance-differences`, `summarize`, `compare`, `annotate` and `report`."""

from qiime2.plugin import Choices, List, Str

from q2_featsel.methods import views
from q2_featsel.registration import examples
from q2_featsel.registration.parameters import (
    COLUMN,
    COUNT,
    DETAILS,
    IMPORTANCE,
    SHARED,
    TABLE,
    TAXONOMY,
    Specs,
)
from q2_featsel.registration.plugin import plugin, register
from q2_featsel.study.taxonomy import RANKS
from q2_featsel.types.scores import SelectionScores

_ANY_IMPORTANCE = "A selection, from this plugin or from q2-sample-classifier."
_WHOLE_TABLE: Specs = {
    "table": (TABLE["table"][0], "The whole table, not one cut to the selected features.")
}
_GROUPS: Specs = {
    "groups": (
        COLUMN,
        "The subject, cage or site of each sample. Intervals then resample whole groups. "
        "Default: the groups recorded in `details`.",
    )
}
_TOP: Specs = {
    "n_features": (
        COUNT,
        "Use only this many of the best features. Set it for importances that give every feature "
        "a weight, as a forest's do. Default: all whose importance is not zero.",
    )
}


register(
    plugin.visualizers,
    views.abundance_differences,
    name="Plot how the selected features differ between classes",
    description=(
        "Of all the selected features, draw those with the largest difference in mean relative "
        "abundance, as bars with descriptive intervals, above a table of each class's mean and "
        "deviation. This is Fig. 2 of the Fizzy paper. With several classes you pick the pair on "
        "the page; for a number, the bars are rank correlations."
    ),
    inputs={
        **_WHOLE_TABLE,
        "importance": (IMPORTANCE, _ANY_IMPORTANCE),
        **TAXONOMY,
        "details": (
            DETAILS,
            "The details of the same selection. The page then uses that run's samples, classes and "
            "groups, and says what it adjusted for.",
        ),
    },
    parameters={
        **{
            name: SHARED[name]
            for name in ("metadata", "outcome", "classes", "missing_samples", "level")
        },
        "n_features": (COUNT, "How many features the figure shows. The table lists them all."),
        **_GROUPS,
    },
    citations=["ditzler2015fizzy"],
    example=examples.with_table("abundance_differences"),
)

register(
    plugin.visualizers,
    views.summarize,
    name="Show how a selection was reached",
    description=(
        "Draw the scores by rank and whatever else the selector recorded: selection frequencies "
        "against shuffled outcomes, the cross-validation curve and coefficient paths, or what "
        "entered and left in each round. Also list its settings and adjustments."
    ),
    inputs={"details": (DETAILS, "The details from any selector."), **TAXONOMY},
    citations=["ditzler2015fizzy", "cai2015type"],
    example=examples.summarize,
)

register(
    plugin.visualizers,
    views.compare,
    name="Compare selections",
    description=(
        "Show the overlap, the rank agreement and a consensus of two or more selections, from "
        "different methods or cohorts. Features are matched by id."
    ),
    inputs={
        "first": (IMPORTANCE, _ANY_IMPORTANCE),
        "second": (IMPORTANCE, "The selection to compare it with."),
        "others": (List[IMPORTANCE], "Any further selections."),
        **TAXONOMY,
    },
    parameters={
        "names": (List[Str], "A name for each selection, in the order first, second, others."),
        **_TOP,
    },
    citations=["ditzler2015fizzy", "cai2015type"],
    example=examples.compare,
)

register(
    plugin.visualizers,
    views.annotate,
    name="Count the selected features by taxon or function",
    description=(
        "Count the selected features in each taxon, or under each term of a column of feature "
        "metadata (KEGG, GO, eggNOG). Each term is tested for enrichment against the eligible "
        "features, with Fisher's exact test and Benjamini and Hochberg's correction."
    ),
    inputs={
        "importance": (IMPORTANCE, _ANY_IMPORTANCE),
        **TAXONOMY,
        "details": (
            DETAILS,
            "The details of the same selection, which say what features were eligible. Without "
            "them, every feature that the importance lists counts as eligible.",
        ),
    },
    parameters={
        "rank": (
            Str % Choices("all", *RANKS),
            "The taxonomic rank to count by. With 'all' you pick it on the page; it also takes "
            "other hierarchies, such as KEGG's. Each rank is corrected for its own tests.",
        ),
        "annotations": (
            COLUMN,
            "A column of feature metadata to count by, instead of the taxonomy. A cell may hold "
            "several terms.",
        ),
        "separator": (
            Str,
            "What stands between the terms in a cell. Default: a semicolon, a bar, or a comma that "
            "is not part of a name.",
        ),
        **_TOP,
    },
    citations=["cai2015type", "benjamini1995controlling"],
    example=examples.annotate,
)

register(
    plugin.visualizers,
    views.report,
    name="Write the full report of a selection",
    description=(
        "The page that `discover` gives, for a selection made with any settings: the answer in "
        "plain words, the abundance differences, distributions and prevalence, a heatmap, the "
        "performance, what was left out or adjusted, and a methods paragraph with citations."
    ),
    inputs={
        **_WHOLE_TABLE,
        "importance": (IMPORTANCE, "A selection from this plugin."),
        "details": (DETAILS, "The details of the same selection."),
        "scores": (
            SelectionScores,
            "An evaluation of just this selector and size, on the same samples.",
        ),
        **TAXONOMY,
    },
    parameters={
        "metadata": (COLUMN, "The outcome that the features were selected for."),
        **_GROUPS,
    },
    citations=["ditzler2015fizzy"],
    example=examples.with_table("report"),
)

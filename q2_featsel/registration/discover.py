"""`discover`."""

from typing import Any

from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from qiime2.plugin import Int, Range, TypeMatch, Visualization

from q2_featsel.evaluation.plan import MAX_SIZE
from q2_featsel.methods.discover import discover
from q2_featsel.registration import examples
from q2_featsel.registration.evaluation import CLASSIFIER, FOLDS, SCORES, SELECTOR
from q2_featsel.registration.parameters import SELECTOR_OUTPUTS, SHARED, TABLE, register
from q2_featsel.registration.plugin import plugin
from q2_featsel.registration.views import TAXONOMY

_SAME_KIND = TypeMatch([Frequency, RelativeFrequency])


def _example(use: Any) -> None:
    outputs = {name: name for name in ("importance", "details", "scores")}
    outputs |= {"filtered_table": "markers", "visualization": "report"}
    study, taxonomy = examples.mouse_study(use), examples.mouse_taxonomy(use)
    results = examples.run(use, "discover", outputs, **study, taxonomy=taxonomy, folds=3)
    results.filtered_table.assert_output_type("FeatureTable[Frequency]")
    results.details.assert_has_line_matching("features.tsv", r".*\t1\tyes\t.*")


register(
    plugin.pipelines,
    discover,
    name="Select features, test how well they predict, and report",
    description=(
        "Start here. Selects features, cuts the table to them, cross-validates that same selector "
        "on samples that it has not seen, and writes one report: which features matter, in which "
        "direction, how sure that is, and how well they predict."
    ),
    inputs={"table": (FeatureTable[_SAME_KIND], TABLE["table"][1]), **TAXONOMY},
    parameters={
        **SHARED,
        "selector": (
            SELECTOR,
            "npfs and stability find how many features matter; lasso and isis find a small set "
            "that predicts; a criterion such as jmi, or random-forest, ranks 15 and tests none.",
        ),
        "n_features": (
            Int % Range(1, MAX_SIZE, inclusive_end=True),
            "Rank this many features and test none. Unset, the selector decides.",
        ),
        "classifier": (
            CLASSIFIER,
            "The model that predicts from the selected features. A number gets support vector "
            "regression for svm, and ridge for the rest.",
        ),
        **FOLDS,
    },
    outputs={
        **SELECTOR_OUTPUTS,
        "filtered_table": (FeatureTable[_SAME_KIND], "The selected features in every sample."),
        **SCORES,
        "visualization": (Visualization, "The report."),
    },
    citations=["ditzler2015fizzy", "cai2015type"],
    examples={"mouse_diet": _example},
)

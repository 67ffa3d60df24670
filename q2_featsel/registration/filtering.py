"""`filter-table`."""

from typing import Any

from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from qiime2.plugin import Choices, Str, TypeMatch

from q2_featsel.methods.filtering import filter_table
from q2_featsel.registration import examples
from q2_featsel.registration.parameters import COUNT, IMPORTANCE, register
from q2_featsel.registration.plugin import plugin

_SAME_KIND = TypeMatch([Frequency, RelativeFrequency])


def _example(use: Any) -> None:
    study = examples.mouse_study(use)
    importance, _ = examples.select(use, "npfs", study)
    outputs = {"filtered_table": "markers"}
    (markers,) = examples.run(
        use, "filter_table", outputs, table=study["table"], importance=importance
    )
    markers.assert_output_type("FeatureTable[Frequency]")


register(
    plugin.methods,
    filter_table,
    name="Cut a table to the selected features",
    description=(
        "Keep the features whose importance is not zero, best first, with their values unchanged. "
        "Every sample is kept, even one that has none of them."
    ),
    inputs={
        "table": (FeatureTable[_SAME_KIND], "The table to cut."),
        "importance": (IMPORTANCE, "A selection, from this plugin or any other."),
    },
    parameters={
        "n_features": (COUNT, "Keep at most this many. Default: all that were selected."),
        "missing_features": (
            Str % Choices("error", "ignore"),
            "Whether to stop, or to go on without them, when the table lacks selected features.",
        ),
    },
    outputs={
        "filtered_table": (FeatureTable[_SAME_KIND], "The selected features in every sample.")
    },
    citations=["ditzler2015fizzy"],
    examples={"mouse_diet": _example},
)

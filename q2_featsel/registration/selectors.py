"""An action for each selector in the catalogue, and `filter-table`."""

from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from qiime2.plugin import Choices, Str, TypeMatch

from q2_featsel.methods import selection
from q2_featsel.methods.filtering import filter_table
from q2_featsel.registration import examples
from q2_featsel.registration.parameters import (
    COUNT,
    DESIGN,
    IMPORTANCE,
    SELECTOR_OUTPUTS,
    SHARED,
    TABLE,
    declared,
)
from q2_featsel.registration.plugin import plugin, register
from q2_featsel.selectors.catalogue import SPECS

_SAME_KIND = TypeMatch([Frequency, RelativeFrequency])


for spec in SPECS.values():
    shared = {
        name: each for name, each in SHARED.items() if spec.takes_design or name not in DESIGN
    }
    register(
        plugin.methods,
        getattr(selection, spec.function_name),
        name=spec.title,
        description=spec.description,
        inputs=TABLE,
        parameters={**shared, **declared(spec.settings)},
        outputs=SELECTOR_OUTPUTS,
        citations=spec.citations,
        example=examples.selector(spec),
    )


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
    example=examples.filter_table,
)

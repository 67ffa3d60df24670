"""From a fitted selector to the two artifacts that every selector returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.methods.console import running, tell
from q2_featsel.methods.intake import Request
from q2_featsel.runtime import progress
from q2_featsel.selectors.catalogue import SPECS
from q2_featsel.selectors.record import Details

# The framework reads a tuple of types as the outputs' views.
SelectorOutputs: Any = (pd.DataFrame, Details)


def run_selector(action: str, arguments: Mapping[str, Any]) -> tuple[pd.DataFrame, Details]:
    spec, request = SPECS[action], Request(arguments)
    with running():
        selector = spec.load()(**request.settings_for(spec.settings)).fit_study(request.study)
        details = selector.get_details()
        run = details.run
        tell(run.notices())
        verb, ending = ("Selected", "") if run.tested else ("Ranked", ", not tested")
        progress(f"{verb} {run.n_selected:,} of {run.features.total:,} features{ending}.")
    # The details list the selected features first, in their order.
    importance = np.zeros(len(details.features))
    importance[: run.n_selected] = selector.feature_importances_[selector.selected_]
    return pd.DataFrame({"importance": importance}, details.features.index), details

"""From a fitted selector to the two artifacts that every selector returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.methods.console import announce, running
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
        run = selector.record_
        announce(run)
        verb, ending = ("Selected", "") if run.tested else ("Ranked", ", not tested")
        progress(f"{verb} {run.n_selected:,} of {run.features.total:,} features{ending}.")
        return _tables(selector, request)


def _tables(selector: Any, request: Request) -> tuple[pd.DataFrame, Details]:
    from q2_featsel.preprocessing.preparation import choose_rows
    from q2_featsel.stats.summary import feature_summary

    study, selection = choose_rows(request.study, selector)[0], selector.selection_

    # The study's features are in id order; a selector's attributes are in the file's.
    eligible = pd.Index(study.columns).get_indexer(selector.eligible_)
    picked = eligible[selection.picked]

    def spread(values: Any, positions: np.ndarray, fill: Any = np.nan) -> np.ndarray:
        column = np.full(len(study.columns), fill, dtype=object if isinstance(fill, str) else float)
        column[positions] = values
        return column

    columns = {
        "rank": spread(np.arange(1, len(picked) + 1), picked),
        "selected": spread("yes", picked, "no"),
        "eligible": spread("yes", eligible, "no"),
        "score": spread(selection.scores, picked),
        **{name: spread(values, eligible) for name, values in selection.columns.items()},
    }
    summary = feature_summary(study)
    features = pd.concat([pd.DataFrame(columns, summary.index), summary], axis=1)
    importance = pd.DataFrame(
        {"importance": spread(selection.importance, picked, 0)}, summary.index
    )

    # The near misses come next, by the method's first column.
    runner_up = np.abs(columns[next(iter(selection.columns), "score")])
    order = np.lexsort((-runner_up, columns["rank"]))
    return importance.iloc[order], Details(features.iloc[order], selector.record_)

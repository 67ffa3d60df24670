"""From a fitted selector to the two artifacts that every selector returns."""

from typing import Any

import numpy as np
import pandas as pd

from q2_featsel import __version__
from q2_featsel.methods.intake import Request
from q2_featsel.runtime import progress
from q2_featsel.types.details import Details

SelectorOutputs = (pd.DataFrame, Details)


def run_selector(
    action: str, selector_class: type, request: Request, **own: Any
) -> tuple[pd.DataFrame, Details]:
    from q2_featsel.stats.summary import feature_summary

    study = request.study
    selector = selector_class(**request.settings, **own).fit_study(study)
    selection, run = selector.selection_, selector.run_

    # The study's features are in id order; a selector's attributes are in the file's.
    eligible = np.argsort(study.columns)[selector.eligible_]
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
    _report(run)
    settings = {name: value for name, value in run["settings"].items() if name != "n_jobs"}
    run = {"action": action, "version": __version__, **run, "settings": settings}
    return importance.iloc[order], Details(features.iloc[order], run)


def _report(run: dict[str, Any]) -> None:
    for reason, ids in run["samples"]["left_out"].items():
        progress(f"Left out {len(ids):,} sample(s). {reason}.")
    for sentence in [run["adjusted"]["depth"]["summary"], *run["notes"]]:
        progress(sentence)
    verb, ending = ("Selected", "") if run["tested"] else ("Ranked", ", not tested")
    progress(f"{verb} {run['n_selected']:,} of {run['features']['total']:,} features{ending}.")

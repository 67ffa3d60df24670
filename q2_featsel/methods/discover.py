"""`discover`: from a table to a report."""

from typing import Any

from q2_featsel.errors import InputError
from q2_featsel.evaluation.catalogue import SELECTORS
from q2_featsel.evaluation.plan import OWN_SIZE
from q2_featsel.methods.evaluation import fan_out, study_pipeline
from q2_featsel.methods.intake import Request


@study_pipeline
def discover(
    ctx: Any,
    request: Request,
    taxonomy: Any = None,
    selector: str = "npfs",
    n_features: int | None = None,
    classifier: str = "logistic",
    folds: int = 10,
    repeats: int = 1,
) -> Any:
    entry, table = SELECTORS[selector], request.arguments["table"]
    select = ctx.get_action("featsel", entry.action)
    shared = {name: value for name, value in request.arguments.items() if value is not None}
    if not entry.takes_design and shared.keys() & {"groups", "time", "covariates"}:
        raise InputError(
            f"The selector {selector} takes no groups or covariates, and would take their effects "
            "for markers. Choose another, such as npfs; `evaluate` can still score this one."
        )
    size = {} if n_features is None else {"n_features": n_features}
    importance, details = select(**shared, **entry.parameters, **size)
    (filtered_table,) = ctx.get_action("featsel", "filter_table")(table, importance)

    plan = {"selectors": [selector], "sizes": [n_features or OWN_SIZE], "classifiers": [classifier]}
    scores = fan_out(ctx, request, {**plan, "folds": folds, "repeats": repeats})
    (visualization,) = ctx.get_action("featsel", "report")(
        table, importance, details, request.arguments["metadata"], scores=scores, taxonomy=taxonomy
    )
    return importance, details, filtered_table, scores, visualization

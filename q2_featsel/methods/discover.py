"""`discover`: from a table to a report."""

from q2_featsel.errors import InputError
from q2_featsel.evaluation.catalogue import SELECTORS
from q2_featsel.evaluation.plan import OWN_SIZE
from q2_featsel.methods.evaluation import fan_out
from q2_featsel.methods.intake import STUDY, Request
from q2_featsel.selectors.spec import SelectorSettings


def discover(
    ctx,
    table,
    metadata,
    taxonomy=None,
    selector="npfs",
    n_features=None,
    classifier="logistic",
    folds=10,
    repeats=1,
    outcome="auto",
    classes=None,
    groups=None,
    time=None,
    covariates=None,
    covariate_columns=None,
    cohorts=None,
    missing_samples="error",
    level="auto",
    abundance="auto",
    min_prevalence=0.0,
    min_abundance=0.0,
    depth_correction="auto",
    random_state=0,
    n_jobs=1,
):
    request = Request(locals())
    entry, table = SELECTORS[selector], request.arguments["table"]
    select = ctx.get_action("featsel", entry.function_name)
    shared = request.given("table", "metadata", *STUDY) | request.settings_for(SelectorSettings)
    if not entry.takes_design and shared.keys() & {"groups", "time", "covariates"}:
        raise InputError(
            f"The selector {selector} takes no groups or covariates, and would take their effects "
            "for markers. Choose another, such as npfs; `evaluate` can still score this one."
        )
    size = {} if n_features is None else {"n_features": n_features}
    importance, details = select(**shared, **entry.presets[selector], **size)
    (filtered_table,) = ctx.get_action("featsel", "filter_table")(table, importance)

    plan = {"selectors": [selector], "sizes": [n_features or OWN_SIZE], "classifiers": [classifier]}
    scores = fan_out(ctx, request, {**plan, "folds": folds, "repeats": repeats})
    (visualization,) = ctx.get_action("featsel", "report")(
        table, importance, details, request.arguments["metadata"], scores=scores, taxonomy=taxonomy
    )
    return importance, details, filtered_table, scores, visualization

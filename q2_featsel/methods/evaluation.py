"""The pipelines: each scores its folds in parts, gathers them, and draws a page."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd

from q2_featsel.errors import InputError
from q2_featsel.evaluation.plan import OWN_SIZE, Plan
from q2_featsel.evaluation.records import Part
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.console import tell
from q2_featsel.methods.intake import DESIGN, STUDY, Request, as_series, read_study
from q2_featsel.methods.interrupts import is_parallel
from q2_featsel.records import from_plain, to_plain
from q2_featsel.runtime import progress, thread_count
from q2_featsel.selectors.catalogue import ConfiguredSelector
from q2_featsel.selectors.record import Details
from q2_featsel.study.study import Study

if TYPE_CHECKING:
    from q2_featsel.evaluation.experiment import Experiment

_TEST = ("test_table", "test_metadata", "test_groups")
# An interrupted run reuses finished parts, but each part reads the table again, so keep them few.
_MOST_SERIAL_PARTS = 20


def evaluate(ctx: Any, request: Request) -> tuple[Any, ...]:
    settings = {name: value for name, value in request.settings_for(Plan).items() if value != []}
    scores = fan_out(ctx, request, Plan(**settings))
    record = scores.view(Scores).record
    tell([*record.notices(), *record.fold_notes])
    (page,) = ctx.get_action("featsel", "performance")(scores, **request.given("taxonomy"))
    return scores, page


def discover(ctx: Any, request: Request) -> tuple[Any, ...]:
    arguments = request.arguments
    name, size, table = arguments["selector"], arguments["n_features"], arguments["table"]
    selector = ConfiguredSelector.named(name)
    if not selector.spec.takes_design and request.given(*DESIGN):
        raise InputError(
            f"The selector {name} takes no groups or covariates, and would take their effects for "
            "markers. Choose another, such as npfs; `evaluate` can still score this one."
        )
    plan = Plan([name], [size or OWN_SIZE], [arguments["classifier"]], **request.settings_for(Plan))
    settings = plan.selector(name, size or OWN_SIZE).settings
    importance, details = ctx.get_action("featsel", selector.spec.function_name)(
        **settings | request.given("table", "metadata", *STUDY, "n_jobs")
    )
    (filtered_table,) = ctx.get_action("featsel", "filter_table")(table, importance)
    scores = fan_out(ctx, request, plan)
    (report,) = ctx.get_action("featsel", "report")(
        table, importance, details, scores=scores, **request.given("metadata", "taxonomy")
    )
    if is_parallel(ctx):  # The selector ran in a worker, whose warnings reach nobody.
        tell(details.view(Details).run.notices())
    return importance, details, filtered_table, scores, report


def fan_out(ctx: Any, request: Request, plan: Plan) -> Any:
    """Score the folds in parts, which Parsl can run side by side, and gather them."""
    n_parts, threads = request.arguments.get("partitions"), thread_count(request.n_jobs)
    if n_parts or is_parallel(ctx):
        experiment = _experiment(request, plan)
        experiment.describe()
        n_tasks = len(experiment.tasks())
        n_parts = min(n_parts or -(-n_tasks // threads), n_tasks)
    else:
        n_parts = min(-(-plan.repeats // threads), _MOST_SERIAL_PARTS)

    arguments = request.given("table", "metadata", *STUDY, "holdout", *_TEST, "n_jobs")
    arguments |= {"plan": json.dumps(to_plain(plan)), "n_parts": n_parts}
    # One context for each call: Parsl's workers run them at the same time.
    parts = [
        ctx.get_action("featsel", "_score_folds")(part=part + 1, **arguments).fold_scores
        for part in range(n_parts)
    ]
    return ctx.get_action("featsel", "_collate_scores")(parts).scores


def score_folds(request: Request) -> Part:
    arguments = request.arguments
    plan = from_plain(Plan, json.loads(arguments["plan"]))
    number, n_parts = arguments["part"], arguments["n_parts"]
    experiment = _experiment(Request({**arguments, "abundance": plan.abundance}), plan)
    run = experiment.describe() if number == 1 else None
    tasks = experiment.tasks()[number - 1 :: n_parts]
    progress(f"Part {number:,} of {n_parts:,}: {len(tasks):,} fold(s)")
    return Part(number, n_parts, run, experiment.run(tasks, request.n_jobs))


def _collate_scores(parts: Part) -> Scores:
    from q2_featsel.evaluation.summary import summarise

    # `parts` is a list: QIIME 2 wants it annotated with the type of its members.
    ordered: list[Part] = sorted(parts, key=lambda each: each.number)  # type: ignore[call-overload]
    places = [(each.number, each.n_parts) for each in ordered]
    if places != [(i + 1, len(ordered)) for i in range(len(ordered))] or ordered[0].run is None:
        raise InputError("These are not all the parts of one evaluation. Run `evaluate`.")
    return summarise(ordered[0].run, [record for each in ordered for record in each.records])


def performance(output_dir: str, scores: Scores, taxonomy: pd.Series = None) -> None:
    from q2_featsel.visualizers.pages.performance import write_performance

    write_performance(output_dir, scores, taxonomy)


def _experiment(request: Request, plan: Plan) -> "Experiment":
    from q2_featsel.evaluation.experiment import Experiment

    holdout = request.arguments.get("holdout")
    test = _read_test(request) if request.given(*_TEST) else None
    return Experiment(request.study, plan, holdout and as_series(holdout), test)


def _read_test(request: Request) -> Study:
    from q2_featsel.evaluation.transfer import check_groups_apart

    table, metadata, groups = (request.arguments[name] for name in _TEST)
    if table is None or metadata is None:
        raise InputError(
            "A second cohort needs both `test_table` and its outcome, `test_metadata`. Give both."
        )
    try:
        test = read_study(
            table,
            metadata,
            groups=groups,
            outcome=request.study.outcome.kind,
            missing_samples=request.arguments["missing_samples"],
            real_valued=request.scale.admits_negatives,
            min_class_size=1,
        )
    except InputError as error:
        raise InputError(f"In the test cohort: {error}") from None
    if (subjects := request.arguments["groups"]) is not None:
        # One metadata file often describes both tables, whether or not `test_groups` is given.
        known = as_series(subjects).reindex(test.sample_ids).dropna()
        check_groups_apart(request.study, known.to_numpy())
    return test

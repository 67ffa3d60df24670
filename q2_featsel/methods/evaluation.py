"""`evaluate`, the two steps that it fans out to and gathers from, and its page."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import biom
import decorator
import pandas as pd
import qiime2

from q2_featsel.errors import InputError
from q2_featsel.evaluation.plan import Plan
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.intake import Request, read_study, study_action
from q2_featsel.methods.interrupts import interruptibly, is_parallel
from q2_featsel.runtime import progress, thread_count

if TYPE_CHECKING:
    from q2_featsel.evaluation.experiment import Experiment
    from q2_featsel.study.study import Study

# In a serial run each part reads the table again, and is what an interrupted run can reuse.
TASKS_PER_THREAD_AND_PART = 12


def study_pipeline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A study action with real parameters: the oldest framework drops `ctx` only from those."""

    @wraps(function)
    def run(ctx: Any, **arguments: Any) -> Any:
        return interruptibly(ctx, lambda: function(ctx, **arguments))

    action = study_action(run)
    pipeline = decorator.FunctionMaker.create(
        action, "return action(%(shortsignature)s)", {"action": action}
    )
    vars(pipeline).pop("__signature__")
    vars(pipeline).pop("__wrapped__")
    return pipeline


@study_pipeline
def evaluate(
    ctx: Any,
    request: Request,
    test_table: Any = None,
    taxonomy: Any = None,
    selectors: list | None = None,
    sizes: list | None = None,
    classifiers: list | None = None,
    folds: int = 10,
    repeats: int = 1,
    learning_curve: bool = False,
    select_first: bool = False,
    grid_only: bool = False,
    holdout: qiime2.MetadataColumn = None,
    test_metadata: qiime2.MetadataColumn = None,
    test_groups: qiime2.MetadataColumn = None,
    partitions: int | None = None,
) -> Any:
    lists = {"selectors": selectors, "sizes": sizes, "classifiers": classifiers}
    plan = {name: list(values) for name, values in lists.items() if values}
    scores = fan_out(
        ctx,
        request,
        {**plan, "folds": folds, "repeats": repeats, "grid_only": grid_only}
        | {"learning_curve": learning_curve, "select_first": select_first},
        partitions,
        holdout=holdout,
        test_table=test_table,
        test_metadata=test_metadata,
        test_groups=test_groups,
    )
    (visualization,) = ctx.get_action("featsel", "performance")(scores, taxonomy=taxonomy)
    return scores, visualization


def fan_out(
    ctx: Any, request: Request, plan: dict[str, Any], partitions: int | None = None, **cohorts: Any
) -> Any:
    """Score the folds in parts, which Parsl can run side by side, and gather them."""
    experiment = _experiment(request, plan, **cohorts)
    experiment.describe()
    if partitions is None:
        threads = thread_count(request.settings["n_jobs"])
        per_part = threads * (1 if is_parallel(ctx) else TASKS_PER_THREAD_AND_PART)
        partitions = -(-len(experiment.tasks()) // per_part)
    n_parts = min(partitions, len(experiment.tasks()))

    arguments = {**request.arguments, **cohorts, "plan": json.dumps(plan), "n_parts": n_parts}
    # One context for each call: Parsl's workers run them at the same time.
    parts = [
        ctx.get_action("featsel", "_score_folds")(part=part + 1, **arguments).fold_scores
        for part in range(n_parts)
    ]
    return ctx.get_action("featsel", "_collate_scores")(parts).scores


def _inputs_first(action: Callable[..., Any]) -> Callable[..., Any]:
    """The framework recycles a result only if its action lists all artifacts before parameters."""
    signature = inspect.signature(action)
    table, metadata, test_table, *rest = signature.parameters.values()
    ordered = [table, test_table, metadata.replace(default=None), *rest]
    action.__signature__ = signature.replace(parameters=ordered)  # type: ignore[attr-defined]
    return action


@_inputs_first
@study_action
def _score_folds(
    request: Request,
    test_table: biom.Table = None,
    plan: str = "{}",
    part: int = 1,
    n_parts: int = 1,
    holdout: qiime2.MetadataColumn = None,
    test_metadata: qiime2.MetadataColumn = None,
    test_groups: qiime2.MetadataColumn = None,
) -> dict:
    cohorts = holdout, test_table, test_metadata, test_groups
    experiment = _experiment(request, json.loads(plan), *cohorts)
    tasks = experiment.tasks()[part - 1 :: n_parts]
    progress(f"Part {part:,} of {n_parts:,}: {len(tasks):,} fold(s)")
    return {
        "part": [part, n_parts],
        "run": experiment.describe() if part == 1 else None,
        "records": experiment.run(tasks, request.settings["n_jobs"]),
    }


def _collate_scores(parts: dict) -> Scores:
    from q2_featsel.evaluation.summary import summarise

    ordered = sorted(parts, key=lambda each: each["part"])
    if [each["part"] for each in ordered] != [[i + 1, len(parts)] for i in range(len(parts))]:
        raise InputError("These are not all the parts of one evaluation. Run `evaluate`.")
    return summarise(ordered[0]["run"], [record for each in ordered for record in each["records"]])


def performance(output_dir: str, scores: Scores, taxonomy: pd.Series = None) -> None:
    from q2_featsel.visualizers.pages.performance import write_performance

    write_performance(output_dir, scores, taxonomy)


def _experiment(
    request: Request,
    plan: dict[str, Any],
    holdout: qiime2.MetadataColumn = None,
    test_table: Any = None,
    test_metadata: qiime2.MetadataColumn = None,
    test_groups: qiime2.MetadataColumn = None,
) -> "Experiment":
    from q2_featsel.evaluation.experiment import Experiment

    shared = {
        k: v for k, v in request.settings.items() if k not in ("outcome", "classes", "n_jobs")
    }
    checked, study = Plan(**plan, **shared), request.study
    test = None
    if any(given is not None for given in (test_table, test_metadata, test_groups)):
        test = _read_test(request, test_table, test_metadata, test_groups)
    return Experiment(
        study, checked, None if holdout is None else _by_input_row(request, holdout), test
    )


def _by_input_row(request: Request, holdout: qiime2.MetadataColumn) -> pd.Series:
    study = request.study
    absent = set(study.sample_ids).difference(holdout.ids)
    if absent and request.arguments["missing_samples"] == "error":
        raise InputError(
            f"{len(absent):,} sample(s), such as {min(absent)!r}, are missing from the metadata of "
            "`holdout`. Add them, or set `missing_samples` to 'ignore' to leave them out."
        )
    values = holdout.to_series().reindex(study.sample_ids).set_axis(study.rows)
    return values.reindex(range(study.rows.max() + 1))


def _read_test(
    request: Request, table: Any, metadata: qiime2.MetadataColumn, groups: qiime2.MetadataColumn
) -> "Study":
    if table is None or metadata is None:
        raise InputError(
            "A second cohort needs both `test_table` and its outcome, `test_metadata`. Give both."
        )
    try:
        return read_study(
            table if isinstance(table, biom.Table) else table.view(biom.Table),
            metadata,
            groups=groups,
            outcome="classes" if request.study.outcome.classes else "number",
            missing_samples=request.arguments["missing_samples"],
            real_valued=request.arguments["abundance"] == "raw",
            min_class_size=1,
        )
    except InputError as error:
        raise InputError(f"In the test cohort: {error}") from None

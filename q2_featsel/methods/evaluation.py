"""`evaluate`, the two steps that it fans out to and gathers from, and its page."""

import json
from typing import TYPE_CHECKING, Any

import biom
import pandas as pd
import qiime2
from qiime2 import Metadata, MetadataColumn

from q2_featsel.errors import InputError
from q2_featsel.evaluation.plan import Plan
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.intake import STUDY, Request, read_study
from q2_featsel.methods.interrupts import is_parallel
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.runtime import progress, thread_count
from q2_featsel.selectors.spec import SelectorSettings

if TYPE_CHECKING:
    from q2_featsel.evaluation.experiment import Experiment
    from q2_featsel.study.study import Study

# In a serial run each part reads the table again, and is what an interrupted run can reuse.
TASKS_PER_THREAD_AND_PART = 12


def evaluate(
    ctx,
    table,
    metadata,
    test_table=None,
    taxonomy=None,
    selectors=None,
    sizes=None,
    classifiers=None,
    folds=10,
    repeats=1,
    learning_curve=False,
    select_first=False,
    grid_only=False,
    holdout=None,
    test_metadata=None,
    test_groups=None,
    partitions=None,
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
        threads = thread_count(request.given("n_jobs")["n_jobs"])
        per_part = threads * (1 if is_parallel(ctx) else TASKS_PER_THREAD_AND_PART)
        partitions = -(-len(experiment.tasks()) // per_part)
    n_parts = min(partitions, len(experiment.tasks()))

    arguments = {
        **request.given("table", "metadata", *STUDY),
        **request.settings_for(SelectorSettings),
        **cohorts,
        "plan": json.dumps(plan),
        "n_parts": n_parts,
    }
    # One context for each call: Parsl's workers run them at the same time.
    parts = [
        ctx.get_action("featsel", "_score_folds")(part=part + 1, **arguments).fold_scores
        for part in range(n_parts)
    ]
    return ctx.get_action("featsel", "_collate_scores")(parts).scores


def _score_folds(
    table: biom.Table,
    test_table: biom.Table = None,
    metadata: MetadataColumn = None,
    plan: str = "{}",
    part: int = 1,
    n_parts: int = 1,
    holdout: qiime2.MetadataColumn = None,
    test_metadata: qiime2.MetadataColumn = None,
    test_groups: qiime2.MetadataColumn = None,
    outcome: str = "auto",
    classes: list | None = None,
    groups: MetadataColumn = None,
    time: MetadataColumn = None,
    covariates: Metadata = None,
    covariate_columns: list | None = None,
    cohorts: MetadataColumn = None,
    missing_samples: str = "error",
    level: str = "auto",
    abundance: str = "auto",
    min_prevalence: float = 0.0,
    min_abundance: float = 0.0,
    depth_correction: str = "auto",
    random_state: int = 0,
    n_jobs: int = 1,
) -> dict:
    request = Request(locals())
    cohorts = holdout, test_table, test_metadata, test_groups
    experiment = _experiment(request, json.loads(plan), *cohorts)
    tasks = experiment.tasks()[part - 1 :: n_parts]
    progress(f"Part {part:,} of {n_parts:,}: {len(tasks):,} fold(s)")
    return {
        "part": [part, n_parts],
        "run": experiment.describe() if part == 1 else None,
        "records": experiment.run(tasks, request.given("n_jobs")["n_jobs"]),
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

    shared = request.settings_for(PreparationSettings)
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

"""From the records of all folds to the tables of an evaluation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from q2_featsel.evaluation import names
from q2_featsel.evaluation.choice import ChosenFold, choose_in_folds, overall_choice, pool_grid
from q2_featsel.evaluation.held_out import cohort_table, held_out_tables, includes
from q2_featsel.evaluation.metrics import METRICS
from q2_featsel.evaluation.records import FoldRecord
from q2_featsel.evaluation.scores import EvaluationRun, Scores, TransferRecord
from q2_featsel.stats import metrics
from q2_featsel.stats.clinical import Estimate

_LISTED = (names.NESTED, names.EXTERNAL, names.SHUFFLED, names.SELECT_FIRST, names.LEARNING_CURVE)
_PROTOCOLS = (*_LISTED, names.INNER, names.ONE_COHORT, names.TIMING)
_CANDIDATE = ["selector", "size", "classifier"]


def summarise(run: EvaluationRun, records: Sequence[FoldRecord]) -> Scores:
    """`run` is the experiment's description. The records may come in any order."""
    records = sorted(
        records, key=lambda r: (_PROTOCOLS.index(r.task.protocol), r.task.repeat, r.task.fold)
    )
    nested = [record for record in records if record.task.protocol == names.NESTED]
    pooled = [] if run.plan.grid_only else pool_grid(run, nested)
    run = replace(
        run,
        choice=overall_choice(run, nested, pooled),
        folds_thinned=sum(record.depth_matched for record in nested),
        fold_notes=_notes(run, nested),
    )
    chosen = choose_in_folds(run, records)
    if run.test:
        run = replace(run, test=_with_signature(run.test, chosen))

    rows = _score_rows(run, records, chosen)
    folds = (
        rows[rows["protocol"] != names.LEARNING_CURVE].drop(columns="step").reset_index(drop=True)
    )
    curve = rows[
        rows["protocol"].isin([names.LEARNING_CURVE, names.NESTED]) & run.plan.learning_curve
    ]
    curve = _means(curve[curve["selector"].isin(run.plan.selectors)], ["step"], run.metric)
    curve = curve.sort_values("step", kind="stable", ignore_index=True).drop(columns="step")
    stability, frequencies = _selection_tables(nested, run.n_features)
    metric, grid = METRICS[run.metric], _means(folds, ["protocol", "includes"], run.metric)
    return Scores(
        run,
        folds=folds,
        grid=_with_intervals(grid, [metric.estimate(each) for each in pooled]),
        stability=stability,
        frequencies=frequencies,
        learning_curve=curve,
        timings=_timings(records),
        cohorts=cohort_table(
            metric,
            [fold for fold in chosen if fold.record.task.protocol == names.NESTED],
            [record for record in records if record.task.protocol == names.ONE_COHORT],
        ),
        **held_out_tables(run, chosen),
    )


def _score_rows(
    run: EvaluationRun, records: Sequence[FoldRecord], chosen: Sequence[ChosenFold]
) -> pd.DataFrame:
    choices = {fold.record.task: fold.chosen for fold in chosen}
    rows = [
        {
            **vars(candidate),
            "protocol": record.task.protocol,
            "repeat": record.task.repeat + 1,
            "fold": record.task.fold + 1,
            run.metric: record.scores[index],
            "includes": includes(run, candidate.selector, record.task.protocol),
            "chosen": "yes" if choices.get(record.task) == index else "no",
            "n_selected": record.n_selected[index],
            "weight": record.weights[index],
            "n_train": record.n_train,
            "n_test": record.n_test,
            **({"held_out": record.name} if run.holdout else {}),
            "step": np.inf if record.step is None else record.step,
        }
        for record in records
        if record.task.protocol in _LISTED
        for index, candidate in enumerate(record.candidates)
    ]
    return pd.DataFrame(rows)


def _means(rows: pd.DataFrame, keys: list[str], metric: str) -> pd.DataFrame:
    """Folds count equally for an AUC. For R² their squared errors are summed."""
    groups = rows.assign(earned=rows[metric] * rows["weight"]).groupby(
        keys + _CANDIDATE, sort=False
    )
    columns = {
        metric: groups["earned"].sum() / groups["weight"].sum(),
        "sd": groups[metric].std(),
        "n_folds": groups[metric].count(),
        "n_selected": groups["n_selected"].mean(),
        "n_train": groups["n_train"].mean(),
    }
    return pd.DataFrame(columns).reset_index()


def _with_intervals(grid: pd.DataFrame, estimates: Sequence[Estimate | None]) -> pd.DataFrame:
    """The nested candidates are the grid's first rows, in order."""
    rows = {row: asdict(estimate) for row, estimate in enumerate(estimates) if estimate}
    ends = pd.DataFrame(rows, dtype=float).T.reindex(columns=["low", "high"])
    return grid.join(ends)


def _selection_tables(
    nested: Sequence[FoldRecord], n_features: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    selections = defaultdict(list)
    for record in nested:
        for signature in record.signatures:
            selections[signature.selector, signature.size].append(signature.features)
    stability, frequencies = [], []
    for key, chosen in selections.items():
        counts = Counter(feature for features in chosen for feature in features)
        index = metrics.nogueira_index(chosen, n_features)
        empty = sum(not features for features in chosen)
        stability.append((*key, index, counts.total() / len(chosen), len(counts), empty))
        frequencies += [(*key, name, n, n / len(chosen)) for name, n in counts.most_common()]
    columns = ["selector", "size", "stability", "n_selected", "n_distinct", "n_empty_folds"]
    return (
        pd.DataFrame(stability, columns=columns),
        pd.DataFrame(frequencies, columns=["selector", "size", "id", "n_folds", "frequency"]),
    )


def _timings(records: Sequence[FoldRecord]) -> pd.DataFrame:
    timed = [record for record in records if record.task.protocol in (names.NESTED, names.TIMING)]
    rows = [vars(timing) for record in timed for timing in record.timings]
    frame = pd.DataFrame(rows, columns=["selector", "size", "seconds"])
    return frame.groupby(["selector", "size"], as_index=False)["seconds"].median()


def _with_signature(test: TransferRecord, chosen: Sequence[ChosenFold]) -> TransferRecord:
    """Of the features that the test table lacks, keep those that the scored signature needs."""
    fold = next((each for each in chosen if each.record.task.protocol == names.EXTERNAL), None)
    if fold is None:
        return replace(test, unmatched=[])
    scored, unmatched = fold.record.candidates[fold.chosen], set(test.unmatched)
    (features,) = (
        each.features
        for each in fold.record.signatures
        if (each.selector, each.size) == (scored.selector, scored.size)
    )
    lacking = [feature for feature in features if feature in unmatched]
    return replace(test, signature=features, unmatched=lacking, scored=scored)


def _notes(run: EvaluationRun, nested: Sequence[FoldRecord]) -> list[str]:
    notes = []
    if not run.holdout and run.folds < run.plan.folds:
        unit = "groups" if run.adjusted.groups else "samples"
        notes.append(
            f"There are {run.folds} folds, not {run.plan.folds}: the study, or its smallest class, "
            f"has too few {unit} for more."
        )
    if run.repeats < run.plan.repeats:
        notes.append("The held-out column fixes the folds, so they were not repeated.")
    if unscored := sum(record.usable and not record.weights[0] for record in nested):
        alike = " with like covariates" if run.adjusted_for else ""
        notes.append(
            f"{unscored:,} of {len(nested):,} folds have no score: they hold no two samples"
            f"{alike} whose outcomes differ."
        )
    troubles = Counter(note for record in nested for note in dict.fromkeys(record.notes))
    return notes + [f"In {n:,} of {len(nested):,} folds {what}." for what, n in troubles.items()]

"""What each fold chooses from its grid, and how it calibrates that, without its own samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from q2_featsel.evaluation import names
from q2_featsel.evaluation.fold import baseline_classifier
from q2_featsel.evaluation.metrics import METRICS, Pooled
from q2_featsel.evaluation.records import FoldRecord
from q2_featsel.evaluation.scores import Candidate, Choice, EvaluationRun
from q2_featsel.model.calibration import Calibration
from q2_featsel.model.families import family_of

# A record, and those of its held-out samples that may be learnt from.
Validation = tuple[FoldRecord, np.ndarray]


@dataclass(frozen=True)
class ChosenFold:
    record: FoldRecord
    # A position among the record's candidates.
    chosen: int
    # By model: the chosen signature, and the baselines.
    evidence: dict[str, np.ndarray]
    probabilities: np.ndarray | None = None
    # None or NaN, but for two classes.
    threshold: float | None = None


def choose_in_folds(run: EvaluationRun, records: Sequence[FoldRecord]) -> list[ChosenFold]:
    """`run.choice` is known. Where a grid alone was asked for, nothing is chosen."""
    n_candidates = len(run.grid)
    if run.plan.grid_only and n_candidates > 1:
        return []
    by_block: dict[tuple[int, int], list[Validation]] = {}
    for record in (record for record in records if record.task.protocol == names.INNER):
        for block in np.unique(record.samples.used_by):
            rows = record.samples.used_by == block
            by_block.setdefault((record.task.repeat, int(block)), []).append((record, rows))
    best = {key: _best(run, validations) for key, validations in by_block.items()}

    folds = []
    for record in records:
        protocol, key = record.task.protocol, (record.task.repeat, record.block)
        if protocol == names.NESTED:
            folds.append(_chosen(run, record, best.get(key, 0), by_block.get(key, [])))
        elif protocol == names.EXTERNAL:
            chosen = run.grid.index(run.choice.best) if run.choice else 0
            nested = [
                r for r in records if r.task.protocol == names.NESTED and not run.plan.grid_only
            ]
            validations = [(r, np.ones(r.n_test, bool)) for r in nested]
            folds.append(_chosen(run, record, chosen, validations))
        elif protocol == names.SHUFFLED:
            folds.append(_chosen(run, record, 0, []))
    return folds


def _best(run: EvaluationRun, validations: Sequence[Validation]) -> int:
    metric = METRICS[run.metric]
    earned = [
        sum(
            metric.contributions(record, record.predicted.evidence[index], rows=rows).earned.sum()
            for record, rows in validations
        )
        for index in range(len(run.grid))
    ]
    return _first_of_best(run.grid, earned)[0]


def _first_of_best(grid: Sequence[Candidate], scores: Sequence[float]) -> list[int]:
    """The best, the smallest signature first. Rounding keeps a sum's last bits from deciding."""
    rounded = [float(f"{score:.9g}") for score in scores]
    best = [index for index, score in enumerate(rounded) if score == max(rounded)]
    return sorted(best, key=lambda index: grid[index].size)


def _chosen(
    run: EvaluationRun, record: FoldRecord, chosen: int, validations: Sequence[Validation]
) -> ChosenFold:
    predictions, plain = record.predicted, baseline_classifier(run.classifiers)
    evidence = {names.SIGNATURE: predictions.evidence[chosen]}
    for index, candidate in enumerate(record.candidates):
        if (
            candidate.selector in (names.ALL_FEATURES, names.COVARIATES)
            and candidate.classifier == plain
        ):
            evidence[candidate.selector] = predictions.evidence[index]
    if predictions.combined is not None:
        evidence[names.WITH_COVARIATES] = predictions.combined[chosen]

    own, thresholds = predictions.probabilities, predictions.thresholds
    if own is not None and thresholds is not None and not np.isnan(own[chosen]).any():
        return ChosenFold(record, chosen, evidence, own[chosen], thresholds[chosen])
    family = family_of(run.outcome)
    if not validations or not family.gives_probabilities:
        return ChosenFold(record, chosen, evidence)

    def whole(of: FoldRecord) -> np.ndarray:
        both = of.predicted.combined if predictions.combined is not None else None
        return (of.predicted.evidence if both is None else both)[chosen]

    learnt = np.concatenate([whole(each)[rows] for each, rows in validations])
    observed = np.concatenate([each.samples.observed[rows] for each, rows in validations])
    weights, no_terms = np.ones(len(observed)), learnt[:, :0]
    calibration = Calibration.fit(family.outcome_of(observed), weights, no_terms, learnt)
    threshold = family.threshold(calibration.decisions(no_terms, learnt), observed, weights)
    decisions = calibration.decisions(whole(record)[:, :0], whole(record))
    probabilities = family.output(decisions).probabilities
    return ChosenFold(record, chosen, evidence, probabilities, threshold)


def pool_grid(run: EvaluationRun, nested: Sequence[FoldRecord]) -> list[Pooled]:
    return [
        METRICS[run.metric].pool(nested, [record.predicted.evidence[index] for record in nested])
        for index in range(len(run.grid))
    ]


def overall_choice(
    run: EvaluationRun, nested: Sequence[FoldRecord], pooled: Sequence[Pooled]
) -> Choice | None:
    """None where there is nothing to choose, or nothing to go by."""
    if len(pooled) < 2 or not pooled[0].parts.weight:
        return None
    best, *tied = _first_of_best(run.grid, [each.parts.score for each in pooled])
    sizes = np.mean([record.n_selected[: len(pooled)] for record in nested], axis=0)
    close = (METRICS[run.metric].is_within_noise(each, pooled[best]) for each in pooled)
    near = [index for index, is_close in enumerate(close) if sizes[index] and is_close]
    smallest = min(near, key=lambda i: (sizes[i], i != best, -pooled[i].parts.score), default=best)
    return Choice(run.grid[best], [run.grid[index] for index in tied], run.grid[smallest])

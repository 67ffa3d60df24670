"""Nested cross-validation, as independent tasks that can run in any order and any place."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context
from threadpoolctl import threadpool_limits

from q2_featsel.errors import InputError
from q2_featsel.evaluation import names
from q2_featsel.evaluation.fold import Fold
from q2_featsel.evaluation.inputs import DEFAULT_ABUNDANCE
from q2_featsel.evaluation.metrics import METRICS
from q2_featsel.evaluation.plan import MAX_FOLDS, OWN_SIZE, WEIGHTED_RIDGE, Plan
from q2_featsel.evaluation.records import FoldRecord, FoldTask
from q2_featsel.evaluation.scores import EvaluationRun, Scores
from q2_featsel.evaluation.splits import (
    blocks_of,
    folds_by_value,
    hold_out,
    inner_splits,
    read_holdout,
)
from q2_featsel.evaluation.summary import summarise
from q2_featsel.evaluation.transfer import transfer
from q2_featsel.limits import check_size
from q2_featsel.model.families import family_of
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.model.training import for_selector
from q2_featsel.preprocessing.preparation import choose_rows, prepare
from q2_featsel.runtime import map_threads, quietly, random_stream
from q2_featsel.selectors.global_test import FIRST_PERMUTATIONS
from q2_featsel.stats.permutations import permutation_indices
from q2_featsel.stats.resampling import assign_folds
from q2_featsel.study.study import Study

LEARNING_STEPS = 5


def evaluate(
    study: Study,
    plan: Plan | None = None,
    *,
    holdout: Any = None,
    test: Study | None = None,
    n_jobs: int = 1,
) -> Scores:
    """Score signatures on samples that played no part in selecting, fitting or choosing them.

    Parameters
    ----------
    study : Study
        From `take_in`. If it has cohorts, each is held out in turn.
    plan : Plan, optional
        The selectors, sizes, classifiers and protocols.
    holdout : array-like, optional
        A value for each sample, matched as in `take_in`. Each value is one fold.
    test : Study, optional
        Other samples, to be predicted from all of `study`. Features are matched by id.
    n_jobs : int, default=1
        Threads; 0 or -1 for every core. The result does not depend on it.

    Returns
    -------
    Scores
        Its `headline` is the nested cross-validation estimate, the number to quote.

    References
    ----------
    Ambroise and McLachlan (2002). Selection bias in gene extraction on the basis of microarray
    gene-expression data. doi:10.1073/pnas.102102699

    Examples
    --------
    >>> from q2_featsel import Plan, evaluate, take_in
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(100, 200, n_markers=5, effect=0.5)
    >>> plan = Plan(selectors=["jmi"], sizes=[5], classifiers=["logistic"], folds=5)
    >>> bool(evaluate(take_in(data.table, data.labels), plan).headline.low > 0.5)
    True
    """
    if not isinstance(study, Study) or not isinstance(test, Study | None):
        raise InputError("`study` and `test` must be studies: give `take_in(table, labels)`.")
    experiment = Experiment(study, plan or Plan(), holdout, test)
    return summarise(experiment.describe(), experiment.run(experiment.tasks(), n_jobs))


class Experiment:
    """A task's records depend on the study, the plan and the task alone."""

    def __init__(
        self, study: Study, plan: Plan, holdout: Any = None, test: Study | None = None
    ) -> None:
        study = choose_rows(study, plan)[0]
        column = study.design.cohorts
        if holdout is not None:
            study, column = read_holdout(study, holdout)
        self.study, self.plan, self.holdout = study, plan, column.name if column else None
        self.repeats = 1 if column else plan.repeats
        self.fold_names: list[str] = []
        self._folds: dict[int, np.ndarray] = {}
        if column:
            self._folds[0], self.fold_names = folds_by_value(study, column)
            remedy = "Hold out studies or cohorts; a column of subjects belongs in `groups`."
            check_size("values to hold out", len(self.fold_names), MAX_FOLDS, remedy)
        self.external, self.coverage = None, None
        if test is not None:
            self.external, self.coverage = transfer(study, choose_rows(test, plan)[0])

        self.classifiers = METRICS[study.outcome.metric].classifiers(plan.classifiers)
        self.has_choice = len(plan.selectors) * len(plan.sizes) * len(self.classifiers) > 1
        adjusts = any(each.name != self.holdout for each in study.design.sources)
        self.combining = adjusts and not plan.grid_only

    def folds(self, repeat: int) -> np.ndarray:
        """Each sample's fold, numbered from 0."""
        if repeat not in self._folds:
            self._folds[repeat] = self._draw_folds(self.study, repeat)
        return self._folds[repeat]

    def _draw_folds(self, study: Study, repeat: int) -> np.ndarray:
        rng = random_stream(self.plan.random_state, "folds", repeat)
        folds = assign_folds(study.design, study.outcome, self.plan.folds, rng)
        return np.unique(folds, return_inverse=True)[1]

    def _inner_splits(self, repeat: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Needed to choose a combination, or to calibrate a classifier without probabilities."""
        family = family_of(self.study.outcome.describe())
        calibrates = family.gives_probabilities and self.classifiers != [WEIGHTED_RIDGE]
        if self.plan.grid_only or not (self.has_choice or calibrates):
            return []
        rng = random_stream(self.plan.random_state, "inner folds", repeat)
        return inner_splits(self.study, self.folds(repeat), rng)

    def tasks(self) -> list[FoldTask]:
        plan, repeats = self.plan, range(self.repeats)
        folds = [(r, f) for r in repeats for f in range(self.folds(r).max() + 1)]
        tasks = [FoldTask(names.NESTED, *fold) for fold in folds]
        tasks += [
            FoldTask(names.INNER, r, i) for r in repeats for i in range(len(self._inner_splits(r)))
        ]
        if self.external:
            tasks.append(FoldTask(names.EXTERNAL))
        if not plan.grid_only:
            # Each permuted fold has its own permutation, so one for each block gives a steady mean.
            tasks += [
                FoldTask(names.SHUFFLED, 0, b) for b in range(blocks_of(self.folds(0)).max() + 1)
            ]
            if (cohorts := self.study.design.cohorts) and cohorts.name == self.holdout:
                tasks += [FoldTask(names.ONE_COHORT, *fold) for fold in folds]
            if len(set(plan.sizes) - {OWN_SIZE}) > 1:
                tasks.append(FoldTask(names.TIMING))
        if plan.learning_curve:
            tasks += [FoldTask(names.LEARNING_CURVE, *fold) for fold in folds]
        if plan.select_first:
            tasks += [FoldTask(names.SELECT_FIRST, repeat) for repeat in repeats]
        return tasks

    def describe(self) -> EvaluationRun:
        """The record of the run. Settings that no fold could use are refused here."""
        study, plan = self.study, self.plan
        prepared = prepare(study, plan, plan.random_state)
        for name in set(plan.selectors) - {OWN_CHOICE}:
            selector = plan.selector(name, max(plan.sizes))
            selector.build().check_study(for_selector(prepared, selector.spec.takes_design).matched)
        record = study.describe(prepared.depth.record)
        samples = replace(record.samples, ids=None, groups=None, times=None, cohorts=None)
        inner = self._inner_splits(0) if self.has_choice else []
        return EvaluationRun(
            **vars(replace(record, samples=samples)),
            metric=study.outcome.metric,
            plan=plan,
            classifiers=self.classifiers,
            abundance=DEFAULT_ABUNDANCE if plan.abundance == "auto" else plan.abundance,
            folds=int(self.folds(0).max()) + 1,
            repeats=self.repeats,
            inner_folds=sum(bool((used_by == 0).any()) for _, used_by in inner),
            holdout=self.holdout,
            test=self.coverage,
            n_units=study.design.n_units,
            n_features=int(np.count_nonzero(np.diff(study.table.indptr))),
        )

    def run(self, tasks: Sequence[FoldTask], n_jobs: int = 1) -> list[FoldRecord]:
        # Matrix products on several threads would round differently from machine to machine.
        with threadpool_limits(1):
            done = map_threads(self._run_task, tasks, n_jobs, "Folds")
        return [record for each in done for record in each]

    def _run_task(self, task: FoldTask) -> list[FoldRecord]:
        protocols = {
            names.NESTED: self._nested,
            names.INNER: self._inner,
            names.SHUFFLED: self._permuted,
            names.EXTERNAL: self._external,
            names.ONE_COHORT: self._one_cohort,
            names.LEARNING_CURVE: self._learning_curve,
            names.SELECT_FIRST: self._select_first,
            names.TIMING: self._timing,
        }
        # The study is checked already, and checks would outlast thousands of small fits.
        with quietly(), config_context(assume_finite=True, skip_parameter_validation=True):
            records = protocols[task.protocol](task)
        only_scores = self.plan.grid_only and self.has_choice
        if only_scores or task.protocol in (names.LEARNING_CURVE, names.SELECT_FIRST):
            records = [replace(r, held_out=None, predictions=None, reference=None) for r in records]
        if task.protocol not in (names.NESTED, names.EXTERNAL):
            records = [replace(record, signatures=[]) for record in records]
        return records

    def _named(self, record: FoldRecord) -> FoldRecord:
        return (
            replace(record, name=self.fold_names[record.task.fold]) if self.fold_names else record
        )

    def _outer(self, task: FoldTask, combining: bool = False) -> Fold:
        held_out = self.folds(task.repeat) == task.fold
        return Fold(hold_out(self.study, held_out), self.plan, combining)

    def _nested(self, task: FoldTask) -> list[FoldRecord]:
        fold = self._outer(task, self.combining)
        record = fold.score(task, fold.select(), baselines=not self.plan.grid_only)
        return [replace(self._named(record), block=int(blocks_of(np.array(task.fold))))]

    def _inner(self, task: FoldTask) -> list[FoldRecord]:
        train, used_by = self._inner_splits(task.repeat)[task.fold]
        fold = Fold(hold_out(self.study, used_by >= 0, train, used_by), self.plan, self.combining)
        return [fold.score(task, fold.select())]

    def _external(self, task: FoldTask) -> list[FoldRecord]:
        assert self.external is not None
        fold = Fold(self.external, self.plan)
        record = fold.score(task, fold.select(), baselines=not self.plan.grid_only)
        return [replace(record, name="test table")]

    def _permuted(self, task: FoldTask) -> list[FoldRecord]:
        study, rng = self.study, random_stream(self.plan.random_state, "shuffle", task.fold)
        (indices,) = permutation_indices(study.design, study.outcome, 1, rng)
        study = replace(study, outcome=study.outcome.subset(indices))
        blocks = blocks_of(self.folds(0) if self.fold_names else self._draw_folds(study, 0))
        held_out = blocks == task.fold % (blocks.max() + 1)
        fold = Fold(hold_out(study, held_out), self._one_combination(rng))
        return [fold.score(task, fold.select())]

    def _one_combination(self, rng: np.random.Generator) -> Plan:
        """With permuted labels all combinations score alike on average, so draw a cheap plan."""
        plan = self.plan
        grid: tuple[Sequence[Any], ...] = plan.selectors, plan.sizes, plan.classifiers
        selector, size, classifier = (each[int(rng.integers(len(each)))] for each in grid)
        return replace(
            plan,
            selectors=[selector],
            sizes=[size],
            classifiers=[classifier],
            options={name: each for name, each in plan.options.items() if name == selector},
            n_permutations=min(plan.n_permutations, FIRST_PERMUTATIONS),
        )

    def _one_cohort(self, task: FoldTask) -> list[FoldRecord]:
        cohorts = self.folds(0)
        fold = Fold(hold_out(self.study, cohorts != task.fold, used_by=cohorts), self.plan)
        return [self._named(fold.score(task, fold.select()))]

    def _learning_curve(self, task: FoldTask) -> list[FoldRecord]:
        held_out = self.folds(task.repeat) == task.fold
        train = self.study.subset(~held_out)
        rng = random_stream(self.plan.random_state, "learning curve", task.repeat, task.fold)
        parts = np.full(len(held_out), LEARNING_STEPS)
        parts[~held_out] = assign_folds(train.design, train.outcome, LEARNING_STEPS, rng)
        records = []
        for step in np.unique(parts[~held_out])[:-1]:
            fold = Fold(hold_out(self.study, held_out, parts <= step), self.plan)
            records.append(replace(self._named(fold.score(task, fold.select())), step=int(step)))
        return records

    def _select_first(self, task: FoldTask) -> list[FoldRecord]:
        everyone = np.ones(len(self.study.rows), bool)
        leaked = Fold(hold_out(self.study, everyone, everyone), self.plan).select()
        tasks = [replace(task, fold=fold) for fold in range(self.folds(task.repeat).max() + 1)]
        return [self._named(self._outer(each).score(each, leaked)) for each in tasks]

    def _timing(self, task: FoldTask) -> list[FoldRecord]:
        """The nested folds time the largest size; this times the others on the first of them."""
        fold = self._outer(task)
        sizes = [size for size in self.plan.sizes if size != OWN_SIZE][:-1]
        for name in self.plan.selectors:
            # The first call in a process also loads the compiled code.
            for size in [sizes[0], *sizes]:
                fold.select_with(name, [size])
        latest = {(timing.selector, timing.size): timing for timing in fold.timings}
        return [FoldRecord(task, timings=list(latest.values()))]

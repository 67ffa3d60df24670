"""Nested cross-validation, as independent tasks that can run in any order and any place."""

import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from threadpoolctl import threadpool_limits

from q2_featsel.errors import check_choice
from q2_featsel.evaluation import records
from q2_featsel.evaluation.classifiers import model_names
from q2_featsel.evaluation.fold import INNER_FOLDS, Fold, for_selector
from q2_featsel.evaluation.inputs import DEFAULT_ABUNDANCE
from q2_featsel.evaluation.plan import MAX_FOLDS, OWN_SIZE, Plan
from q2_featsel.evaluation.records import Record
from q2_featsel.evaluation.scores import EXTERNAL, NESTED, SELECT_FIRST, SHUFFLED, Scores
from q2_featsel.evaluation.splits import hold_out, read_holdout, transfer
from q2_featsel.evaluation.summary import LEARNING_CURVE, TIMING, summarise
from q2_featsel.limits import check_size
from q2_featsel.preprocessing.depth import match_depth
from q2_featsel.records import to_plain
from q2_featsel.runtime import LOGGER, map_threads, random_stream
from q2_featsel.stats.permutations import permuted_outcomes
from q2_featsel.stats.resampling import assign_folds
from q2_featsel.study.study import Study

LEARNING_STEPS = 5

# Hundreds of selections would drown the count of folds in their own progress lines.
_thread = threading.local()
LOGGER.addFilter(lambda record: not getattr(_thread, "in_task", False))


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
        From `take_in`.
    plan : Plan, optional
        The selectors, sizes, classifiers and protocols.
    holdout : array-like, optional
        A value, such as the cohort, for each row of the table. Each is one fold.
    test : Study, optional
        A second cohort, to be predicted from all of `study`. Features are matched by id.
    n_jobs : int
        Threads; 0 or -1 for every core. The result does not depend on it.

    Examples
    --------
    >>> from q2_featsel import Plan, evaluate, take_in
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(100, 200, n_markers=5, effect=0.5)
    >>> plan = Plan(selectors=["jmi"], sizes=[5], classifiers=["logistic"], folds=5)
    >>> bool(evaluate(take_in(data.table, data.labels), plan).headline.low > 0.5)
    True
    """
    experiment = Experiment(study, plan or Plan(), holdout, test)
    return summarise(experiment.describe(), experiment.run(experiment.tasks(), n_jobs))


@dataclass(frozen=True)
class Task:
    protocol: str
    repeat: int = 0
    fold: int = 0


class Experiment:
    """A task's records depend on the study, the plan and the task alone."""

    def __init__(
        self, study: Study, plan: Plan, holdout: Any = None, test: Study | None = None
    ) -> None:
        self.plan, self.fixed_folds, self.fold_names = plan, None, None
        self.holdout_name = None if holdout is None else getattr(holdout, "name", None) or "holdout"
        if holdout is not None:
            study, self.fixed_folds, self.fold_names = read_holdout(study, holdout)
            remedy = "Hold out studies or cohorts; a column of subjects belongs in `groups`."
            check_size("values to hold out", len(self.fold_names), MAX_FOLDS, remedy)
        self.study = study
        self.repeats = plan.repeats if holdout is None else 1
        self.external, self.coverage = None, None
        if test is not None:
            self.external, self.coverage = transfer(study, test)

    def folds(self, repeat: int, study: Study | None = None) -> np.ndarray:
        """Each sample's fold, numbered from 0."""
        if self.fixed_folds is not None:
            return self.fixed_folds
        study, rng = study or self.study, random_stream(self.plan.random_state, "folds", repeat)
        folds = assign_folds(study.design, study.outcome, self.plan.folds, rng)
        return np.unique(folds, return_inverse=True)[1]

    def tasks(self) -> list[Task]:
        plan = self.plan
        folds = [(r, f) for r in range(self.repeats) for f in range(self.folds(r).max() + 1)]
        tasks = [Task(NESTED, *fold) for fold in folds]
        if self.external:
            tasks.append(Task(EXTERNAL))
        if not plan.grid_only:
            # Each has a shuffle of its own, so one repeat's worth says enough.
            tasks += [Task(SHUFFLED, *fold) for fold in folds if fold[0] == 0]
        if plan.learning_curve:
            tasks += [Task(LEARNING_CURVE, *fold) for fold in folds]
        if plan.select_first:
            tasks += [Task(SELECT_FIRST, repeat) for repeat in range(self.repeats)]
        if not plan.grid_only and len(set(plan.sizes) - {OWN_SIZE}) > 1:
            tasks.append(Task(TIMING))
        return tasks

    def describe(self) -> dict[str, Any]:
        """The record of the run. Settings that no fold could use are refused here."""
        study, plan = self.study, self.plan
        check_choice("depth_correction", plan.depth_correction, ("auto", "none"))
        depth = None
        if plan.corrects_depth:
            depth = match_depth(study, plan.random_state)[1]
        for name in plan.selectors:
            plan.selector(name, max(plan.sizes))._problem(for_selector(study, name), 0)
        classifiers = model_names(plan.classifiers, not study.outcome.classes)
        n_candidates = len(plan.selectors) * len(plan.sizes) * len(classifiers)
        return {
            "metric": "auc" if study.outcome.classes else "r2",
            "plan": asdict(plan),
            "classifiers": classifiers,
            "abundance": DEFAULT_ABUNDANCE if plan.abundance == "auto" else plan.abundance,
            "folds": int(self.folds(0).max()) + 1,
            "repeats": self.repeats,
            "inner_folds": INNER_FOLDS if n_candidates > 1 and not plan.grid_only else 0,
            "holdout": self.holdout_name,
            "test": self.coverage,
            "outcome": to_plain(study.outcome.describe()),
            "samples": {"used": len(study.rows), "left_out": study.left_out},
            "n_units": study.design.n_units,
            "n_features": int(np.count_nonzero(np.diff(study.table.indptr))),
            "adjusted": to_plain(study.describe(depth).adjusted),
            "notes": list(study.notes),
        }

    def run(self, tasks: Sequence[Task], n_jobs: int = 1) -> list[Record]:
        # Matrix products on several threads would round differently from machine to machine.
        with threadpool_limits(1):
            done = map_threads(self._run_quietly, tasks, n_jobs, "Folds")
        return [record for each in done for record in each]

    def _run_quietly(self, task: Task) -> list[Record]:
        protocols = {
            NESTED: self._nested,
            SHUFFLED: self._shuffled,
            EXTERNAL: self._external,
            LEARNING_CURVE: self._learning_curve,
            SELECT_FIRST: self._select_first,
            TIMING: self._timing,
        }
        _thread.in_task = True
        try:
            # The study is checked already, and checks would outlast thousands of small fits.
            with config_context(assume_finite=True, skip_parameter_validation=True):
                done = [asdict(task) | record for record in protocols[task.protocol](task)]
        finally:
            _thread.in_task = False
        if self.fold_names and task.protocol != EXTERNAL:
            return [record | {"held_out": self.fold_names[record["fold"]]} for record in done]
        return done

    def _fold(self, task: Task) -> Fold:
        return Fold(hold_out(self.study, self.folds(task.repeat) == task.fold), self.plan)

    def _nested(self, task: Task) -> list[Record]:
        return [records.whole_procedure(self._fold(task), baselines=True)]

    def _external(self, task: Task) -> list[Record]:
        assert self.external
        return [records.whole_procedure(Fold(self.external, self.plan), baselines=True)]

    def _shuffled(self, task: Task) -> list[Record]:
        study, rng = self.study, random_stream(self.plan.random_state, "shuffle", task.fold)
        source = permuted_outcomes(study.design, study.outcome, rng)[0]
        study = replace(study, outcome=study.outcome.subset(source))
        folds = self.folds(task.repeat, study)
        fold = Fold(hold_out(study, folds == task.fold % (folds.max() + 1)), self.plan)
        return [records.whole_procedure(fold, baselines=False)]

    def _learning_curve(self, task: Task) -> list[Record]:
        held_out = self.folds(task.repeat) == task.fold
        train = self.study.subset(~held_out)
        rng = random_stream(self.plan.random_state, "learning curve", task.repeat, task.fold)
        parts = np.full(len(held_out), LEARNING_STEPS)
        parts[~held_out] = assign_folds(train.design, train.outcome, LEARNING_STEPS, rng)
        steps = []
        for step in np.unique(parts[~held_out])[:-1]:
            fold = Fold(hold_out(self.study, held_out, parts <= step), self.plan)
            steps.append(records.grid_alone(fold, fold.select()) | {"step": int(step)})
        return steps

    def _select_first(self, task: Task) -> list[Record]:
        everyone = np.ones(len(self.study.rows), bool)
        leaked = Fold(hold_out(self.study, everyone, everyone), self.plan).select()
        return [
            records.grid_alone(self._fold(replace(task, fold=fold)), leaked) | {"fold": fold}
            for fold in range(self.folds(task.repeat).max() + 1)
        ]

    def _timing(self, task: Task) -> list[Record]:
        """The nested folds time the largest size; this times the others on the first of them."""
        fold = self._fold(task)
        sizes = [size for size in self.plan.sizes if size != OWN_SIZE][:-1]
        for name in self.plan.selectors:
            # The first call in a process also loads the compiled code.
            for size in [sizes[0], *sizes]:
                fold.select_with(name, [size])
        return [{"timings": list({(t["selector"], t["size"]): t for t in fold.timings}.values())}]

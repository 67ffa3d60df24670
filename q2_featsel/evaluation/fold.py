"""One training set: its selections, its models, and their predictions for the held-out samples."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from q2_featsel.errors import InputError
from q2_featsel.evaluation.catalogue import SELECTORS
from q2_featsel.evaluation.classifiers import model_names, predict_classes, predict_number
from q2_featsel.evaluation.inputs import Inputs, Transformed
from q2_featsel.evaluation.plan import OWN_SIZE, Plan
from q2_featsel.evaluation.splits import Split, hold_out, thinned_blindly
from q2_featsel.preprocessing.depth import match_depth
from q2_featsel.runtime import checkpoint, random_stream
from q2_featsel.stats import metrics
from q2_featsel.stats.resampling import assign_folds
from q2_featsel.study.design import Design
from q2_featsel.study.study import Study

INNER_FOLDS = 3

# For each selector and size, positions in the study's table, best first.
Signatures = dict[tuple[str, int], np.ndarray]
# A selector, a size and a classifier.
Candidate = tuple[str, int, str]


@dataclass(frozen=True)
class Prediction:
    # Held-out samples by scored classes; one column for a number.
    values: np.ndarray
    # What the score is measured against: each sample's stratum, or a number's reference value.
    against: np.ndarray
    credit: metrics.Credit


class Fold:
    def __init__(self, split: Split, plan: Plan, match: bool = True) -> None:
        self.plan, self.split = plan, split
        self.classifiers = model_names(plan.classifiers, not split.train.outcome.classes)
        self.timings: list[dict[str, object]] = []
        self.notes: list[str] = []
        self.thinned, self.usable = False, True
        if np.ptp(split.train.outcome.values) == 0:
            self._give_up("the training samples all had the same outcome")
        elif match and plan.corrects_depth:
            self._match_depth()
        self.terms = Inputs(split.train_terms, split.terms).standardised()

    def _give_up(self, reason: str) -> None:
        self.usable = False
        self.notes.append(f"{reason}, so every model scored as chance")

    def _match_depth(self) -> None:
        try:
            train, report = match_depth(self.split.train, self.plan.random_state)
        except InputError:
            self._give_up("sequencing depth differed too much to be matched")
            return
        if report.corrected:
            rng = random_stream(self.plan.random_state, "held-out depth")
            table = thinned_blindly(self.split.table, train.table, rng)
            self.split, self.thinned = replace(self.split, train=train, table=table), True

    @cached_property
    def transformed(self) -> Transformed:
        return Transformed(self.split, self.plan.abundance)

    def select(self) -> Signatures:
        """One ranking serves all fixed sizes."""
        fixed = [size for size in self.plan.sizes if size != OWN_SIZE]
        signatures: Signatures = {}
        for name in self.plan.selectors:
            if OWN_SIZE in self.plan.sizes:
                signatures |= self.select_with(name, [OWN_SIZE])
            if fixed:
                signatures |= self.select_with(name, fixed)
        return signatures

    def select_with(self, name: str, sizes: Sequence[int]) -> Signatures:
        nothing = {(name, size): np.empty(0, np.int64) for size in sizes}
        if not self.usable:
            return nothing
        checkpoint()
        study = for_selector(self.split.train, name)
        selector, started = self.plan.selector(name, max(sizes)), time.thread_time()
        try:
            selector.fit_study(study)
        except InputError:
            if hasattr(selector, "eligible_"):
                raise
            # The settings were checked on the whole study, so this part of it is too poor.
            self.notes.append(f"no feature was eligible for {name}, which scored as chance")
            return nothing
        if not selector.selection_.converged:
            self.notes.append(f"a fit of {name} did not converge, so its selection may be inexact")
        seconds = time.thread_time() - started
        self.timings.append({"selector": name, "size": max(sizes), "seconds": seconds})
        if max(sizes) == OWN_SIZE:
            return {(name, size): selector.selected_[: size or None] for size in sizes}
        return {(name, size): selector.signature(size) for size in sizes}

    def predict_grid(self, signatures: Signatures) -> dict[Candidate, Prediction]:
        grid: dict[Candidate, Prediction] = {}
        for (name, size), features in signatures.items():
            inputs = self.transformed.columns(features)
            grid |= {(name, size, each): self.predict(each, inputs) for each in self.classifiers}
        return grid

    def predict(self, classifier: str, inputs: Inputs, adjusted: bool = True) -> Prediction:
        """An adjusted model neither learns from the covariates nor is credited with them."""
        checkpoint()
        split, outcome = self.split, self.split.train.outcome
        terms = self.terms if adjusted else Inputs(self.terms.train[:, :0], self.terms.test[:, :0])
        inputs = inputs.less(terms)
        train = inputs.train * self.usable
        if outcome.classes:
            n_classes, strata = len(outcome.classes), split.strata * adjusted
            values = predict_classes(classifier, train, outcome.values, inputs.test, n_classes)
            credit = metrics.auc_credit(split.observed, values, n_classes, strata)
            return Prediction(values, strata, credit)
        rest = Inputs(outcome.values, np.zeros(len(split.observed))).less(terms)
        reference = -rest.test
        values = reference + predict_number(classifier, train, rest.train, inputs.test)
        credit = metrics.r2_credit(split.observed, values, reference)
        return Prediction(values[:, None], reference, credit)

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        """The best by a cross-validation of the training samples, with selection repeated in it.

        They are already matched in depth, so the choice cannot learn depth either.
        """
        train = self.split.train
        if len(candidates) == 1 or not self.usable or train.design.n_units < 2:
            return candidates[0]
        rng = random_stream(self.plan.random_state, "inner folds")
        folds = assign_folds(train.design, train.outcome, INNER_FOLDS, rng)
        earned = dict.fromkeys(candidates, 0.0)
        for index in np.unique(folds):
            if (folds != index).any():
                inner = Fold(hold_out(train, folds == index), self.plan, match=False)
                for candidate, prediction in inner.predict_grid(inner.select()).items():
                    earned[candidate] += prediction.credit.earned.sum()
        # Of equals, the smallest signature. Rounding keeps a sum's last bits from deciding.
        return min(candidates, key=lambda c: (-float(f"{earned[c]:.9g}"), c[1]))


def for_selector(study: Study, name: str) -> Study:
    """The study with columns numbered as they stand, and only the classes that it holds."""
    outcome, design = study.outcome, study.design
    if outcome.classes and 0 in outcome.class_sizes():
        present, codes = np.unique(outcome.values, return_inverse=True)
        outcome = replace(outcome, values=codes, classes=tuple(outcome.classes[c] for c in present))
    if not SELECTORS[name].takes_design:
        design = Design.build(outcome)
    return replace(study, outcome=outcome, design=design, columns=np.arange(study.table.shape[1]))

"""One training set: its selections, its models, and their predictions for the held-out samples."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from q2_featsel.errors import InputError
from q2_featsel.evaluation import predictors
from q2_featsel.evaluation.inputs import Inputs, Transformed
from q2_featsel.evaluation.metrics import METRICS
from q2_featsel.evaluation.names import ALL_FEATURES, COVARIATES
from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE, Plan
from q2_featsel.evaluation.records import (
    CandidatePredictions,
    FoldRecord,
    FoldTask,
    Signature,
    Timing,
)
from q2_featsel.evaluation.scores import Candidate
from q2_featsel.evaluation.splits import Split
from q2_featsel.model.families import family_of
from q2_featsel.model.fitting import fit_signature
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.model.signature import Predictions, SignatureModel
from q2_featsel.model.training import for_selector
from q2_featsel.model.training_data import TrainingData
from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.preprocessing.depth import DepthMatcher
from q2_featsel.preprocessing.preparation import Prepared, prepare
from q2_featsel.runtime import checkpoint
from q2_featsel.selectors.base import NoEligibleFeatureError

# For each selector and size, positions in the study's table, best first.
Signatures = dict[tuple[str, int], np.ndarray]


@dataclass(frozen=True)
class _Output:
    """One model's row of `CandidatePredictions`."""

    n_features: int
    evidence: np.ndarray
    combined: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    threshold: float | None = None


class Fold:
    """With `combining`, it also predicts from features and covariates together."""

    def __init__(self, split: Split, plan: Plan, combining: bool = False) -> None:
        self.plan, self.split, self.outcome = plan, split, split.train.outcome
        self.metric = METRICS[self.outcome.metric]
        self.classifiers = self.metric.classifiers(plan.classifiers)
        self._classic = [name for name in self.classifiers if name != WEIGHTED_RIDGE]
        self.combining, self.seed = combining, plan.random_state
        self.timings: list[Timing] = []
        self.notes: list[str] = []
        self._own_choices: dict[int, SignatureModel] = {}
        self._training_data: dict[int, TrainingData] = {}
        self.prepared = Prepared(split.train, split.train, DepthMatcher())
        self.usable = True
        if np.ptp(self.outcome.values) == 0:
            self._give_up("the training samples all had the same outcome")
        else:
            try:
                self.prepared = prepare(split.train, plan, self.seed)
            except InputError:
                self._give_up("sequencing depth differed too much to be matched")
        sides = [
            (split.train.design.sources, len(split.train.rows)),
            (split.covariates, len(split.held_out.ids)),
        ]
        encoder = CovariateEncoder.fit(*sides[0])
        self.terms = Inputs(*(encoder.transform(*side) for side in sides))
        self.reference = self.metric.reference(self.outcome, self.terms)

    def _give_up(self, reason: str) -> None:
        self.usable = False
        self.notes.append(f"{reason}, so no model was scored")

    @cached_property
    def transformed(self) -> Transformed:
        held_out = self.prepared.depth.transform(self.split.table)
        return Transformed(self.prepared.matched.table, held_out, self.plan.abundance)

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
        if name == OWN_CHOICE:
            ids = pd.Index(self.split.train.feature_ids)
            return {(name, size): ids.get_indexer(self._own(size).feature_ids) for size in sizes}
        checkpoint()
        configured, started = self.plan.selector(name, max(sizes)), time.thread_time()
        selector = configured.build()
        try:
            prepared = for_selector(self.prepared, configured.spec.takes_design)
            selector.fit_prepared(prepared, int(selector.random_state))
        except NoEligibleFeatureError:
            # The settings were checked on the whole study, so this part of it is too poor.
            self.notes.append(f"no feature was eligible for {name}, which scored as chance")
            return nothing
        if not selector.selection_.converged:
            self.notes.append(f"a fit of {name} did not converge, so its selection may be inexact")
        self.timings.append(Timing(name, max(sizes), time.thread_time() - started))
        if max(sizes) == OWN_SIZE:
            return {(name, OWN_SIZE): selector.selected_}
        return {(name, size): selector.signature(size) for size in sizes}

    def score(self, task: FoldTask, signatures: Signatures, baselines: bool = False) -> FoldRecord:
        """Fit every classifier to every signature, and predict the held-out samples."""
        outputs: dict[Candidate, _Output] = {}
        for (name, size), features in signatures.items():
            outputs |= self._with_signature(name, size, features)
        if baselines:
            outputs |= self._baselines()

        held_out, ids = self.split.held_out, self.split.train.feature_ids
        record = FoldRecord(
            task,
            n_train=len(self.split.train.rows),
            n_test=len(held_out.ids),
            candidates=list(outputs),
            n_selected=[output.n_features for output in outputs.values()],
            held_out=held_out,
            predictions=_stacked(list(outputs.values())),
            base=family_of(self.outcome.describe()).base(float(self.outcome.targets().mean())),
            reference=self.reference,
            signatures=[Signature(*key, ids[picks].tolist()) for key, picks in signatures.items()],
            timings=self.timings,
            depth_matched=self.prepared.depth.record.corrected,
            usable=self.usable,
            notes=self.notes,
        )
        parts = [
            self.metric.contributions(record, output.evidence, adjusted=of.selector != COVARIATES)
            for of, output in outputs.items()
        ]
        return replace(record, scores=[p.score for p in parts], weights=[p.weight for p in parts])

    def _with_signature(
        self, name: str, size: int, features: np.ndarray
    ) -> dict[Candidate, _Output]:
        outputs, plain = {}, baseline_classifier(self.classifiers)
        if WEIGHTED_RIDGE in self.classifiers:
            own = self._own_choices.get(size) if name == OWN_CHOICE else None
            outputs[WEIGHTED_RIDGE] = self._output(own or self._fit(features, size))
        if self._classic:
            inputs = self.transformed.columns(features)
            outputs |= {c: _Output(len(features), self._predict(c, inputs)) for c in self._classic}
        combined = outputs[plain].combined
        if self.combining and combined is None:
            combined = self._predict(plain, inputs.beside(self.terms), adjusted=False)
        return {
            Candidate(name, size, each): replace(outputs[each], combined=combined)
            for each in self.classifiers
        }

    def _baselines(self) -> dict[Candidate, _Output]:
        everything, alone = {}, {}
        if WEIGHTED_RIDGE in self.classifiers:
            everything[WEIGHTED_RIDGE] = self._output(model := self._own(OWN_SIZE))
            if self.combining:
                alone[WEIGHTED_RIDGE] = _Output(0, self._predictions(model).covariates.evidence)
        if self._classic:
            inputs, width = self.transformed.everything(self.seed), len(self.transformed.varying)
            everything |= {c: _Output(width, self._predict(c, inputs)) for c in self._classic}
        for classifier in self._classic if self.combining else ():
            alone[classifier] = _Output(0, self._predict(classifier, self.terms, adjusted=False))
        return {
            Candidate(name, 0, classifier): output
            for name, outputs in [(ALL_FEATURES, everything), (COVARIATES, alone)]
            for classifier, output in outputs.items()
        }

    def _own(self, size: int) -> SignatureModel:
        """The weighted ridge with the features that it chooses itself."""
        if size not in self._own_choices:
            self._own_choices[size] = self._fit(None, size)
        return self._own_choices[size]

    def _fit(self, features: np.ndarray | None, size: int) -> SignatureModel:
        checkpoint()
        if not self.usable:
            features, size = np.empty(0, np.int64), OWN_SIZE
        if size not in self._training_data:
            self._training_data[size] = TrainingData(
                self.prepared, self.plan, self.seed, size or None
            )
        return fit_signature(self._training_data[size], features)

    def _predictions(self, model: SignatureModel) -> Predictions:
        return model.predict(self.split.table, self.split.feature_ids, self.split.covariates)

    def _output(self, model: SignatureModel) -> _Output:
        predictions = self._predictions(model)
        both, evidence = predictions.both, self.metric.evidence(predictions, self.reference)
        combined = both.evidence if self.combining else None
        return _Output(len(model.features), evidence, combined, both.probabilities, model.threshold)

    def _predict(self, classifier: str, inputs: Inputs, adjusted: bool = True) -> np.ndarray:
        checkpoint()
        terms = self.terms if adjusted else self.terms.without_columns()
        inputs = inputs if self.usable else inputs.without_columns()
        return predictors.predict(classifier, inputs.beyond(terms), terms, self.outcome)


def baseline_classifier(classifiers: Sequence[str]) -> str:
    """The one that stands for a baseline beside the estimate. It is fixed, never the best."""
    plain = (WEIGHTED_RIDGE, "logistic", "ridge")
    return next((name for name in plain if name in classifiers), classifiers[0])


def _stacked(outputs: Sequence[_Output]) -> CandidatePredictions:
    def stack(rows: list[np.ndarray | None]) -> np.ndarray | None:
        shape = next((row.shape for row in rows if row is not None), None)
        if shape is None:
            return None
        return np.array([np.full(shape, np.nan) if row is None else row for row in rows])

    return CandidatePredictions(
        np.array([each.evidence for each in outputs]),
        stack([each.combined for each in outputs]),
        stack([each.probabilities for each in outputs]),
        np.array([each.threshold for each in outputs], dtype=float),
    )

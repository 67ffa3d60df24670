"""Selecting features and fitting a model to them, as each fold of `train` does too."""

from dataclasses import fields, replace

import numpy as np
from threadpoolctl import threadpool_limits

from q2_featsel.model.fitting import fit_signature
from q2_featsel.model.settings import OWN_CHOICE, SignatureSettings
from q2_featsel.model.signature import SignatureModel
from q2_featsel.model.training_data import TrainingData
from q2_featsel.preprocessing.preparation import Prepared, choose_rows, prepare
from q2_featsel.selectors.base import NoEligibleFeatureError, why_none_eligible
from q2_featsel.selectors.catalogue import ConfiguredSelector
from q2_featsel.study.design import Design
from q2_featsel.study.study import Study


def train_signature(study: Study, settings: SignatureSettings, seed: int) -> SignatureModel:
    """Prepare a study, run the selector if there is one, and fit the model."""
    study, level = choose_rows(study, settings)
    features, size, notes = None, settings.n_features, []
    # Matrix products on several threads would round differently from machine to machine.
    with threadpool_limits(1):
        prepared = prepare(study, settings, seed)
        if settings.selector != OWN_CHOICE:
            features = _select(prepared, settings, seed)
        model = fit_signature(TrainingData(prepared, settings, seed, size), features, level)
    if not model.training.n_eligible:
        raise NoEligibleFeatureError(why_none_eligible(prepared.matched, settings))
    n_used = len(model.features)
    if size and n_used < size:
        notes.append(f"{size:,} features were asked for, but only {n_used:,} are eligible.")
    if features is not None and len(features) < n_used:
        notes.append(
            f"{settings.selector} gave {len(features):,} features. The panel was filled with "
            "those that had the most evidence."
        )
    if not n_used:
        notes.append("No feature was selected, so the table plays no part in the predictions.")
    return replace(model, training=replace(model.training, notes=notes))


def _select(prepared: Prepared, settings: SignatureSettings, seed: int) -> np.ndarray:
    """Columns of the study's table, best first."""
    shared = {each.name: getattr(settings, each.name) for each in fields(settings)}
    shared = {name: value for name, value in shared.items() if value is not None}
    configured = ConfiguredSelector.named(settings.selector, shared)
    selector = configured.build()
    try:
        selector.fit_prepared(for_selector(prepared, configured.spec.takes_design), seed)
    except NoEligibleFeatureError:
        return np.empty(0, np.int64)
    return selector.signature(settings.n_features) if settings.n_features else selector.selected_


def for_selector(prepared: Prepared, takes_design: bool) -> Prepared:
    """With columns numbered as they stand, and only the classes that the samples hold."""
    study = prepared.matched
    outcome, width = study.outcome, study.table.shape[1]
    if 0 in outcome.class_sizes():
        present, codes = np.unique(outcome.values, return_inverse=True)
        outcome = replace(outcome, values=codes, classes=tuple(outcome.classes[c] for c in present))
    design = study.design if takes_design else Design.build(outcome)
    changes = {"outcome": outcome, "design": design, "n_input_columns": width}
    study = replace(study, columns=np.arange(width), **changes)
    return replace(prepared, given=replace(study, table=prepared.given.table), matched=study)

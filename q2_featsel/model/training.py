"""Selecting features and fitting a model to them, as `train` does in each fold and at the end."""

from dataclasses import fields, replace

import numpy as np

from q2_featsel.model.fitting import fit_signature
from q2_featsel.model.settings import OWN_CHOICE, SignatureSettings
from q2_featsel.model.signature import SignatureModel
from q2_featsel.preprocessing.level import Level
from q2_featsel.preprocessing.preparation import Prepared
from q2_featsel.selectors.base import NoEligibleFeatureError
from q2_featsel.selectors.catalogue import ConfiguredSelector


def train_signature(
    prepared: Prepared, settings: SignatureSettings, seed: int, level: Level | None = None
) -> SignatureModel:
    """Run the selector, if there is one, and fit the model.

    Parameters
    ----------
    prepared : Prepared
        The training samples, matched in depth.
    settings : SignatureSettings
    seed : int
    level : Level, optional
        What chose the study's rows.

    Returns
    -------
    SignatureModel
    """
    features, size, notes = None, settings.n_features, []
    if settings.selector != OWN_CHOICE:
        features = _select(prepared, settings, seed)
    model = fit_signature(prepared, settings, seed, features, level, size)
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
    selector = ConfiguredSelector.named(settings.selector, shared).build()
    try:
        selector.fit_prepared(prepared, seed)
    except NoEligibleFeatureError:
        return np.empty(0, np.int64)
    columns = prepared.matched.columns
    order = np.argsort(columns)
    return order[columns.searchsorted(selector.selected_, sorter=order)]

"""How large an effect a study could have found."""

import numpy as np
from scipy import special

from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effects import Z_95, Abundances, Interval, estimate_effects
from q2_featsel.stats.records import Detectable

POWER = 0.8
# A lone marker must pass the global test, whose level this is, on its own.
_LEVEL = 0.05
_N_TYPICAL = 25


def detectable_effects(
    abundances: Abundances, design: EffectDesign, fdr: float | None
) -> Detectable:
    """The effects that one marker needs, to be found by a test of each feature.

    Standard errors are those of the table's own features, so they allow for the design.

    Parameters
    ----------
    abundances : Abundances
        The features that were tested.
    design : EffectDesign
    fdr : float or None

    Returns
    -------
    Detectable
    """
    table, tested = abundances.table, abundances.columns
    prevalences = np.diff(table.indptr)[tested] / table.shape[0]
    typical = np.argsort(np.abs(prevalences - 0.5), kind="stable")[:_N_TYPICAL]
    prevalences = prevalences[typical, None]
    fold_change, odds_ratio = estimate_effects(abundances.of(tested[typical]), design)

    threshold = -special.ndtri(min(fdr or _LEVEL, _LEVEL) / len(tested) / 2)
    margin = special.ndtri(POWER)
    prevalence, n_units = float(np.median(prevalences)), int(design.units[-1]) + 1
    # Units in which the feature was seen; with pairs, its samples.
    n_seen = np.median(prevalences) * len(design.rows)
    n_seen = n_seen if design.within else min(n_seen, n_units)

    fold = None
    if (error := _typical_error(fold_change, 1)) and n_seen > max(threshold**2, 3):
        # The test is of a correlation, which cannot pass 1 however large the effect.
        correlation = np.arctanh(threshold / np.sqrt(n_seen)) + margin / np.sqrt(n_seen - 3)
        fold = float(2 ** (error * np.sqrt(n_seen) * np.sinh(correlation)))

    difference = None
    error = _typical_error(odds_ratio, np.sqrt(prevalences * (1 - prevalences)) / 2)
    if error and (least := threshold * error) < 1:
        # Solves d = least + margin * error * sqrt(1 - d^2): far from one half, less is chance.
        spread = (margin * error) ** 2
        difference = float((least + np.sqrt(spread * (1 + spread - least**2))) / (1 + spread))
    return Detectable(POWER, len(tested), n_units, prevalence, fold, difference)


def _typical_error(effect: Interval, scale: float | np.ndarray) -> float | None:
    errors = effect.margin * scale / Z_95
    return float(np.median(errors[errors > 0])) if (errors > 0).any() else None

"""How large an effect a study could have found."""

from dataclasses import replace

import numpy as np
from scipy import special

from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effects import Z_95, Abundances, estimate_effects
from q2_featsel.stats.records import Detectable

POWER = 0.8
_Z_POWER = special.ndtri(POWER)
# A lone marker must pass the global test, whose level this is, on its own.
_LEVEL = 0.05
_N_TYPICAL = 25
# Within subjects, changes in abundance and in presence that were implanted in HMP2 had to be this
# much larger than the errors promised.
_WITHIN_SUBJECTS = 1.35, 1.6
# The correlation of normal scores with two equal classes that they separate completely.
_SEPARATED = np.sqrt(2 / np.pi)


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
    # Like the test, this gives units no intercepts of their own.
    as_tested = replace(design, within=False)
    fold_change, odds_ratio = estimate_effects(abundances.of(tested[typical]), as_tested)

    level = min(fdr or _LEVEL, _LEVEL) / len(tested)
    prevalence, n_units = float(np.median(prevalences)), int(design.units[-1]) + 1
    n_present = prevalence * len(design.rows)
    n_present = n_present if design.within else min(n_present, n_units)
    most = _SEPARATED if np.isin(design.terms[:, -1], (0, 1)).all() else 1.0
    # Features differ in spread, and the wide ones lose more power than the narrow ones gain.
    for_abundance, for_presence = _WITHIN_SUBJECTS if design.within else (1.0, 1.0)
    abundance_error = _error_quantile(for_abundance * fold_change.margin, 0.75)
    at_one_half = for_presence * odds_ratio.margin * np.sqrt(prevalences * (1 - prevalences)) / 2
    presence_error = _error_quantile(at_one_half, 0.5)
    return Detectable(
        POWER,
        len(tested),
        n_units,
        prevalence,
        abundance_error and _fold_change(abundance_error, level, n_present, most),
        presence_error and _prevalence_difference(presence_error, level),
    )


def _fold_change(error: float, level: float, n_present: float, most: float) -> float | None:
    """A rank test's correlation cannot pass `most`, however large the effect.

    The threshold has two degrees of freedom, since the test looks at presence first.
    """
    needed = np.sqrt(special.chdtri(2, level) / n_present)
    if needed >= most:
        return None
    standardised = most * np.arctanh(needed / most) + _Z_POWER / np.sqrt(n_present)
    return float(2 ** (standardised * np.sqrt(n_present) * error))


def _prevalence_difference(error: float, level: float) -> float | None:
    """Solves d = error * (threshold + z * sqrt(1 - d^2)): far from one half, less is chance."""
    least, spread = error * np.sqrt(special.chdtri(1, level)), (_Z_POWER * error) ** 2
    if least >= 1:
        return None
    return float((least + np.sqrt(spread * (1 + spread - least**2))) / (1 + spread))


def _error_quantile(margins: np.ndarray, share: float) -> float | None:
    return float(np.quantile(margins[margins > 0], share) / Z_95) if (margins > 0).any() else None

"""How each covariate is tied to the outcome."""

import numpy as np
from scipy import stats

from q2_featsel.stats.records import CovariateTie
from q2_featsel.study.covariates import Covariate, members, varies_within
from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.outcomes.numbers import Number, quantile_levels
from q2_featsel.study.significance import rank_test

_QUARTILES = {"lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75}


def covariate_ties(outcome: Outcome, design: Design) -> list[CovariateTie]:
    """Describe and test each covariate against the outcome, on its own.

    Where neither changes within groups, each group counts once.
    """
    target = Covariate(outcome.name, outcome.values, outcome.categorical, outcome.classes)
    firsts = np.unique(design.units, return_index=True)[1]
    return [
        _tie(source, target, independent=False)
        if any(varies_within(each.values, design.units) for each in (source, target))
        else _tie(source.subset(firsts), target.subset(firsts), independent=True)
        for source in map(Covariate.simplified, design.sources)
    ]


def _tie(covariate: Covariate, outcome: Covariate, independent: bool) -> CovariateTie:
    """By Pearson's test for two categories, and otherwise by the ranks of the number."""
    rows, columns, cells = _table(covariate, outcome)
    n_samples, n_categorical = len(outcome.values), covariate.categorical + outcome.categorical
    if n_categorical == 2:
        counts = np.array(cells)[:, np.any(cells, axis=0)]
        chi_squared, p_value, *_ = stats.chi2_contingency(counts, correction=False)
        most = n_samples * max(min(counts.shape) - 1, 1)
    else:
        number, other = (outcome, covariate) if covariate.categorical else (covariate, outcome)
        as_outcome = Classes if other.categorical else Number
        against = as_outcome(other.values, other.name, other.levels)
        (chi_squared,), (p_value,) = rank_test(number.values[:, None], against)
        most = n_samples - 1
    return CovariateTie(
        covariate.name,
        covariate.categorical,
        float(np.sqrt(chi_squared / most)),
        ("Spearman's |ρ|", "η of ranks", "Cramér's V")[n_categorical],
        float(p_value) if independent else None,
        rows,
        columns,
        cells,
    )


def _table(
    covariate: Covariate, outcome: Covariate
) -> tuple[list[str], list[str], list[list[float]]]:
    if outcome.categorical and not covariate.categorical:
        classes, quartiles, values = _table(outcome, covariate)
        return quartiles, classes, np.transpose(values).tolist()
    if covariate.categorical:
        parts = members(covariate.values)
        names = [covariate.levels[covariate.values[rows[0]]] for rows in parts]
    else:
        parts = members(quantile_levels(covariate.values, 3))
        names = [
            f"{covariate.values[rows].min():g} to {covariate.values[rows].max():g}"
            for rows in parts
        ]
    if outcome.categorical:
        counts = [
            np.bincount(outcome.values[rows], minlength=len(outcome.levels)) for rows in parts
        ]
        return names, list(outcome.levels), np.array(counts).tolist()
    shares = list(_QUARTILES.values())
    of_outcome = np.array([np.quantile(outcome.values[rows], shares) for rows in parts])
    return names, list(_QUARTILES), of_outcome.tolist()

"""Refusing covariates whose effects cannot be told from the outcome's."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from q2_featsel import limits
from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.covariates import (
    Covariate,
    fitted_values,
    independent_terms,
    members,
    varies_within,
)
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.strata import propensity

_REMEDY = (
    "so their effects cannot be told apart. Leave the column out of `covariate_columns` or "
    "`cohorts`, or add samples in which the two differ."
)


def check_covariates(covariates: Sequence[Covariate], outcome: Outcome) -> None:
    for covariate in covariates:
        if covariate.categorical and not varies_within(outcome.values, covariate.values):
            raise _determines([covariate], outcome)
    limits.check_size(
        "covariate terms (one for each level of a category, and several for a number)",
        sum(covariate.n_terms() for covariate in covariates),
        limits.MAX_COVARIATE_TERMS,
        "Name fewer in `covariate_columns`; a column of subjects belongs in `groups`.",
    )
    alone = [[covariate] for covariate in covariates]
    for suspects in [*alone, covariates] if len(covariates) > 1 else alone:
        # Straight lines: in a small study, curves can separate classes by chance.
        terms = np.column_stack([c.terms() if c.categorical else c.values for c in suspects])
        terms = terms[:, independent_terms(terms)]
        if terms.size and _predicts_exactly(terms, outcome):
            raise _determines(suspects, outcome)
        if terms.size and (apart := _classes_apart(terms, outcome)):
            raise InputError(
                f"Whether a sample is of class {quote_some(apart)} in {outcome.name!r} is "
                f"determined by the covariate(s) {quote_some(each.name for each in suspects)}, "
                f"{_REMEDY} To compare only the other classes, name them in `classes`."
            )


def _predicts_exactly(terms: np.ndarray, outcome: Outcome) -> bool:
    if outcome.categorical:
        score = propensity(terms, outcome)
        spans = sorted((score[rows].min(), score[rows].max()) for rows in members(outcome.values))
        return all(low[1] < high[0] for low, high in pairwise(spans))
    targets = outcome.centred_terms()
    return bool(np.var(targets - fitted_values(terms, targets)) < 1e-6 * np.var(targets))


def _classes_apart(terms: np.ndarray, outcome: Outcome) -> list[str]:
    """Of three classes or more, some that the covariates tell from all the others."""
    classes = np.array(outcome.classes, dtype=object)
    if len(classes) < 3:
        return []
    indicators = outcome.targets()
    if terms.shape[1] == 1:
        for name, inside in zip(classes, indicators.T, strict=True):
            own, others = terms[inside == 1], terms[inside == 0]
            if own.max() < others.min() or own.min() > others.max():
                return [name]
    centred = indicators - indicators.mean(axis=0)
    residuals = (centred - fitted_values(terms, centred))[:, 1:]
    variances, contrasts = np.linalg.eigh(residuals.T @ residuals)
    if variances[0] > 1e-8 * len(terms):
        return []
    weights = np.append(0, contrasts[:, 0]).round(6)
    return list(min((classes[weights == each] for each in np.unique(weights)), key=len))


def _determines(covariates: Sequence[Covariate], outcome: Outcome) -> InputError:
    return InputError(
        f"The outcome {outcome.name!r} is determined by the covariate(s) "
        f"{quote_some(each.name for each in covariates)}, {_REMEDY} A column of subjects belongs "
        "in `groups`."
    )

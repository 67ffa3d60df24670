"""Tables whose features have known effects, for every kind of design."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from q2_featsel.preprocessing.normalisation import normalise
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effects import Abundances, estimate_effects
from q2_featsel.stats.summary import StudyEffects, describe
from q2_featsel.study.design import Design
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.outcomes.numbers import Number
from q2_featsel.study.scale import AsGiven, declared_scale
from q2_featsel.study.tables import as_columns


@dataclass
class Layout:
    outcome: Outcome
    units: np.ndarray
    covariates: np.ndarray

    def hypothesis(self):
        design = replace(Design.build(self.outcome, self.units), covariates=self.covariates)
        return Hypothesis(design, self.outcome)

    def estimate(self, values, estimator=estimate_effects):
        """The fold changes and odds ratios, or other effects, of a table that needs no scaling."""
        table = as_columns(values)
        scale, columns = AsGiven().narrowed(table), np.arange(values.shape[1])
        everything = Abundances(table, scale, np.ones(len(values)), columns)
        return estimator(everything, EffectDesign.build(self.hypothesis()))


def feature_summary(study, abundance="auto", ids=None):
    """The columns of `details` that depend on no selector, for these features or for all."""
    study = study.on_scale(declared_scale(abundance))
    described = pd.DataFrame(describe(study), study.feature_ids)
    ids = described.index if ids is None else ids
    effects = StudyEffects(normalise(study))
    return pd.DataFrame(effects.adjusted(described.index.get_indexer(ids)), ids).join(described)


def classes(codes):
    return Classes(np.asarray(codes, int), classes=tuple("abcdefgh"[: int(max(codes)) + 1]))


def layout(name, rng):
    visits = {
        "subjects": rng.integers(1, 9, 50),
        "subjects, covariates": rng.integers(1, 9, 60),
        "uneven visits": np.tile([1, 10], 20),
        "few subjects": np.full(8, 15),
        "pairs": np.full(50, 2),
        "changing": rng.integers(2, 12, 30),
    }.get(name, np.ones(100 if name == "two classes" else 150, int))
    units = rng.permutation(np.repeat(np.arange(len(visits)), visits))
    n = len(units)
    if name == "number":
        outcome = Number(rng.gamma(4, size=n))
    elif name == "pairs":
        outcome = classes(np.argsort(np.argsort(units, kind="stable")) % 2)
    elif name == "changing":
        outcome = classes(rng.random(n) < rng.uniform(0.2, 0.8, len(visits))[units])
    else:
        codes = {"three classes": units % 3, "unequal classes": units % 5 == 0}
        outcome = classes(codes.get(name, units % 2))
    covariates = np.empty((n, 0))
    if "covariates" in name:
        confounder = outcome.values + rng.normal(size=n)
        covariates = np.c_[confounder, rng.normal(size=n), np.eye(3)[units % 3][:, 1:]]
    return Layout(outcome, units, covariates)


LAYOUTS = (
    *("two classes", "unequal classes", "three classes", "number", "covariates"),
    *("subjects", "subjects, covariates", "uneven visits", "few subjects", "pairs", "changing"),
)


def implant(layout, rng, n_features):
    """A table, and its true log2 fold changes and log odds ratios.

    Half of the variance lies between units, and the spread differs with the outcome.
    """
    terms, units = layout.outcome.effect_terms(), layout.units

    def noise():
        shared = rng.normal(size=(units.max() + 1, n_features))[units]
        return (shared + rng.normal(size=shared.shape)) / np.sqrt(2)

    def confounding():
        return layout.covariates @ rng.normal(0, 0.5, (layout.covariates.shape[1], n_features))

    fold_changes = rng.uniform(-2, 2, (n_features, terms.shape[1]))
    odds_ratios = rng.uniform(-1.5, 1.5, fold_changes.shape)
    logits = rng.uniform(-1.5, 1.5, n_features) + terms @ odds_ratios.T + confounding()
    present = special.ndtr(noise()) < special.expit(logits)
    spread = 2 * 1.5 ** (np.sign(terms[:, :1]) * rng.uniform(-1, 1, n_features))
    logs = terms @ fold_changes.T + confounding() + spread * noise()
    return present * 2**logs, fold_changes, odds_ratios


def coverage(interval, truth):
    """Among the features that have an interval, which must be most of them."""
    given = np.isfinite(interval.margin)
    assert given.mean() > 0.8
    return (np.abs(interval.estimate - truth) <= interval.margin)[given].mean()

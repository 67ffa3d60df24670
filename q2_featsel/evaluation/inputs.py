"""The columns that the papers' classifiers get in a fold."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.preprocessing.components import PrincipalComponents, ShiftedTable
from q2_featsel.preprocessing.scaling import Residualiser, Standardiser
from q2_featsel.study.tables import constant_features, take

DEFAULT_ABUNDANCE = "log"
# A wider table reaches the all-features baseline as its leading principal components.
MOST_DENSE_FEATURES = 1_000
N_COMPONENTS = 200


@dataclass(frozen=True)
class Inputs:
    """Dense columns of the training samples, and of the held-out ones."""

    train: np.ndarray
    test: np.ndarray

    def beside(self, other: "Inputs") -> "Inputs":
        """Both, with equal weight as wholes: a penalty would drown a few columns among many."""
        weight = np.sqrt(max(1, self.train.shape[1] / max(1, other.train.shape[1])))
        return Inputs(
            np.hstack([self.train, weight * other.train]),
            np.hstack([self.test, weight * other.test]),
        )

    def beyond(self, terms: "Inputs") -> "Inputs":
        """Less their fit on the covariates' terms, so that no model is credited with those."""
        fit = Residualiser.fit(self.train, terms.train)
        return Inputs(fit.transform(self.train, terms.train), fit.transform(self.test, terms.test))

    def without_columns(self) -> "Inputs":
        return Inputs(self.train[:, :0], self.test[:, :0])


class Transformed:
    """Both sides of a split on the classifiers' scale, still sparse."""

    def __init__(self, train: sparse.csc_array, test: sparse.csc_array, kind: str) -> None:
        abundance = Abundance.fit(train, DEFAULT_ABUNDANCE if kind == "auto" else kind)
        self.sides = [abundance.transform(table) for table in (train, test)]
        self.varying = np.flatnonzero(~constant_features(self.sides[0][0]))

    def columns(self, features: np.ndarray) -> Inputs:
        """These features, standardised."""
        train, test = (
            values[:, features].toarray() - (0 if offset is None else offset[:, None])
            for values, offset in self.sides
        )
        standardiser = Standardiser.fit(train)
        return Inputs(standardiser.transform(train), standardiser.transform(test))

    def everything(self, seed: int) -> Inputs:
        if len(self.varying) <= MOST_DENSE_FEATURES:
            return self.columns(self.varying)
        train, test = (ShiftedTable(take(v, columns=self.varying), by) for v, by in self.sides)
        components = PrincipalComponents.fit(train, N_COMPONENTS, seed)
        return Inputs(components.scores, components.transform(test))

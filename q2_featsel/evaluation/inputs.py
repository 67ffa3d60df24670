"""What the classifiers are given. Every step is learnt from the training samples."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from q2_featsel.evaluation.splits import Split
from q2_featsel.runtime import checkpoint
from q2_featsel.study.abundance import Abundance
from q2_featsel.study.tables import constant_features, take

DEFAULT_ABUNDANCE = "log"
# A wider table reaches the all-features baseline as its leading principal components.
MOST_DENSE_FEATURES = 1_000
N_COMPONENTS = 200


@dataclass(frozen=True)
class Inputs:
    train: np.ndarray
    test: np.ndarray

    def centred(self) -> "Inputs":
        centres = self.train.mean(axis=0)
        return Inputs(self.train - centres, self.test - centres)

    def standardised(self) -> "Inputs":
        """A column that is constant in training, but for rounding, becomes zeros."""
        centred, deviations = self.centred(), self.train.std(axis=0)
        varies = deviations > 1e-9 * np.abs(self.train).max(axis=0, initial=0)
        scales = varies / np.where(varies, deviations, 1)
        return Inputs(centred.train * scales, centred.test * scales)

    def less(self, terms: "Inputs") -> "Inputs":
        """Centred, and less what a linear model of the standardised `terms` predicts."""
        centred = self.centred()
        if not terms.train.size or not self.train.size:
            return centred
        slopes = np.linalg.lstsq(terms.train, centred.train, rcond=1e-9)[0]
        return Inputs(centred.train - terms.train @ slopes, centred.test - terms.test @ slopes)

    def beside(self, other: "Inputs") -> "Inputs":
        return Inputs(np.hstack([self.train, other.train]), np.hstack([self.test, other.test]))


class Transformed:
    """Both sides of a split on the classifiers' scale, still sparse."""

    def __init__(self, split: Split, kind: str) -> None:
        abundance = Abundance.learn(
            split.train.table, DEFAULT_ABUNDANCE if kind == "auto" else kind
        )
        self.sides = [abundance.apply(table) for table in (split.train.table, split.table)]
        self.varying = np.flatnonzero(~constant_features(self.sides[0][0]))

    def columns(self, features: np.ndarray) -> Inputs:
        """These features, standardised."""
        dense = [
            values[:, features].toarray() - (0 if offset is None else offset[:, None])
            for values, offset in self.sides
        ]
        return Inputs(*dense).standardised()

    def everything(self, seed: int) -> Inputs:
        if len(self.varying) <= MOST_DENSE_FEATURES:
            return self.columns(self.varying)
        train, test = (take(values, columns=self.varying) for values, _ in self.sides)
        axes = _principal_axes(train, seed)
        offsets = [0 if o is None else np.outer(o, axes.sum(axis=0)) for _, o in self.sides]
        return Inputs(train @ axes - offsets[0], test @ axes - offsets[1]).centred()


def _principal_axes(table: sparse.csc_array, seed: int) -> np.ndarray:
    """Features by components. The table is not centred, so the first one takes up the mean."""
    values = table.astype(np.float32)
    if 3 * table.nnz > table.shape[0] * table.shape[1]:
        values = values.toarray()
    checkpoint()
    n_components = min(N_COMPONENTS, *table.shape)
    return randomized_svd(values, n_components, n_iter=1, random_state=seed)[2].T.astype(float)

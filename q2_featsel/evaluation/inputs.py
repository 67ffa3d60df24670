"""What the classifiers are given. Every step is learnt from the training samples."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.evaluation.splits import Split
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.runtime import checkpoint, random_stream
from q2_featsel.study.tables import constant_features, take

DEFAULT_ABUNDANCE = "log"
# A wider table reaches the all-features baseline as its leading principal components.
MOST_DENSE_FEATURES = 1_000
N_COMPONENTS = 200
_AXES_AT_ONCE = 20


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
        rest = centred.train - terms.train @ slopes
        # Of a column that the terms explain wholly, a model must not get the rounding errors.
        rest *= rest.std(axis=0) > 1e-7 * centred.train.std(axis=0)
        return Inputs(rest, centred.test - terms.test @ slopes)

    def beside(self, other: "Inputs") -> "Inputs":
        """Both, with equal weight as wholes: a penalty would drown a few columns among many."""
        weight = np.sqrt(max(1, self.train.shape[1] / other.train.shape[1]))
        return Inputs(
            np.hstack([self.train, weight * other.train]),
            np.hstack([self.test, weight * other.test]),
        )


class Transformed:
    """Both sides of a split on the classifiers' scale, still sparse."""

    def __init__(self, split: Split, kind: str) -> None:
        abundance = Abundance.fit(split.train.table, DEFAULT_ABUNDANCE if kind == "auto" else kind)
        self.sides = [abundance.transform(table) for table in (split.train.table, split.table)]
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
        sides = [_Operator(take(v, columns=self.varying), offset) for v, offset in self.sides]
        return _principal_components(sides[0], sides[1], seed)


class _Operator:
    """The matrix `values - offset[:, None]`, for products only."""

    def __init__(self, values: sparse.csc_array, offset: np.ndarray | None) -> None:
        mostly_full = 3 * values.nnz > values.shape[0] * values.shape[1]
        self.values = values.toarray() if mostly_full else values
        self.offset = np.zeros(values.shape[0]) if offset is None else offset

    def times(self, axes: np.ndarray) -> np.ndarray:
        checkpoint()
        return self.values @ axes - np.outer(self.offset, axes.sum(axis=0))

    def combined(self, weights: np.ndarray) -> np.ndarray:
        """Weighted sums of the centred samples, as features by sums."""
        checkpoint()
        weights = weights - weights.mean(axis=0)
        return self.values.T @ weights - self.offset @ weights


def _principal_components(train: _Operator, test: _Operator, seed: int) -> Inputs:
    """A randomised PCA (Halko et al. 2011), exact for up to `N_COMPONENTS` samples.

    Unlike scikit-learn's it takes a few axes at a time, which bounds memory and heeds Ctrl-C.
    """

    def project(weights: np.ndarray) -> Inputs:
        blocks = np.array_split(weights, -(-weights.shape[1] // _AXES_AT_ONCE), axis=1)
        both = [(train.times(axes), test.times(axes)) for axes in map(train.combined, blocks)]
        return Inputs(*map(np.hstack, zip(*both, strict=True))).centred()

    n_samples = len(train.offset)
    shape = n_samples, min(N_COMPONENTS, n_samples - 1)
    basis = np.linalg.qr(project(random_stream(seed, "components").normal(size=shape)).train)[0]
    projected = project(basis)
    variances, rotation = np.linalg.eigh(basis.T @ projected.train)
    kept = variances > 1e-10 * variances.max()
    rotation = rotation[:, kept] / np.sqrt(variances[kept])
    return Inputs(projected.train @ rotation, projected.test @ rotation)

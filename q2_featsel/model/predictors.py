"""The Fizzy paper's four classifiers, and their counterparts for a number.

Each is fitted to dense, centred and standardised columns. All but the two support vector machines
are dataclasses of coefficients, and so turn into JSON that holds no sample's values.
"""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, SVR

from q2_featsel.model.calibration import log_odds
from q2_featsel.runtime import checkpoint, random_stream
from q2_featsel.stats.metrics import scored_classes

# Each was chosen by its mean score over many real tables.
LOGISTIC_C = 0.3
SVM_C = 0.3
SVM_GAMMA = 0.3
LDA_SHRINKAGE = 0.8
BAYES_SMOOTHING = 1.0
RIDGE_STRENGTH = 30.0
# A kernel's time and memory grow with the square of this.
MOST_SVM_SAMPLES = 3_000

Self = TypeVar("Self", bound="Predictor")


@dataclass
class Predictor:
    """A model of class codes, or of a centred number where `n_classes` is 0.

    Attributes
    ----------
    n_classes : int
    learnt : list of int
        The classes that the training samples held, or ``[0]`` for a number. It is empty where
        there was nothing to learn, and the model then predicts chance.
    """

    n_classes: int
    learnt: list[int] = field(default_factory=list)

    def fit(self: Self, X: np.ndarray, y: np.ndarray) -> Self:
        """Learn from centred columns `X` and the outcome `y`, and return the model."""
        if self.n_classes:
            present = np.unique(y).tolist()
            self.learnt = present if X.any() and 1 < len(present) < len(y) else []
        else:
            self.learnt = [0] if X.any() and y.any() else []
        if self.learnt:
            self._fit(X, y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Evidence for each of `scored_classes` against the rest, or one column for a number.

        All zeros is chance. Log odds, unlike probabilities, do not round to ties at 0 and 1.
        """
        evidence = np.zeros((len(X), max(1, self.n_classes)))
        if self.learnt:
            evidence[:, self.learnt] = self._evidence(X)
        return evidence[:, scored_classes(self.n_classes)] if self.n_classes else evidence

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Each sample's class code, or its centred number."""
        evidence = self.decision_function(X)
        if self.n_classes == 2:
            return (evidence[:, 0] > 0).astype(np.int64)
        return evidence.argmax(axis=1) if self.n_classes else evidence[:, 0]

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def _evidence(self, X: np.ndarray) -> np.ndarray:
        """A column for each of `learnt`."""
        raise NotImplementedError


@dataclass
class _Linear(Predictor):
    # A row of coefficients for each decision.
    coefficients: list[list[float]] = field(default_factory=list)
    intercepts: list[float] = field(default_factory=list)

    def _keep(self, coefficients: np.ndarray, intercepts: np.ndarray) -> None:
        self.coefficients = np.atleast_2d(coefficients).tolist()
        self.intercepts = np.atleast_1d(intercepts).tolist()

    def _decisions(self, X: np.ndarray) -> np.ndarray:
        return X @ np.transpose(self.coefficients) + self.intercepts

    def _evidence(self, X: np.ndarray) -> np.ndarray:
        decisions = self._decisions(X)
        return log_odds(decisions) if self.n_classes else decisions


class Logistic(_Linear):
    """Logistic regression with a ridge penalty."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        # A weight on every sample is C, whose name differs between versions of scikit-learn.
        weights = np.full(len(y), LOGISTIC_C / _total_variance(X))
        model = LogisticRegression(solver="lbfgs", max_iter=1_000).fit(X, y, weights)
        self._keep(model.coef_, model.intercept_)


class Discriminant(_Linear):
    """Linear discriminant analysis with a shrunken covariance."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        if 1 in np.bincount(y):
            # scikit-learn warns of a class of one. Taking every sample twice changes no estimate.
            X, y = np.repeat(X, 2, axis=0), np.repeat(y, 2)
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=LDA_SHRINKAGE).fit(X, y)
        self._keep(model.coef_, model.intercept_)


@dataclass
class NaiveBayes(_Linear):
    """Gaussian naive Bayes, kept as each class's quadratic log likelihood."""

    curvatures: list[list[float]] = field(default_factory=list)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        model = GaussianNB(var_smoothing=BAYES_SMOOTHING).fit(X, y)
        means, variances = model.theta_, model.var_
        constants = (np.log(variances) + means**2 / variances).sum(axis=1)
        self._keep(means / variances, np.log(model.class_prior_) - constants / 2)
        self.curvatures = (-0.5 / variances).tolist()

    def _decisions(self, X: np.ndarray) -> np.ndarray:
        return super()._decisions(X) + X**2 @ np.transpose(self.curvatures)


class RidgeRegression(_Linear):
    """Ridge regression, with a penalty that grows with the outcome's noise."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        # Selected features flatter a leave-one-out choice of strength, so it only gauges the noise.
        spread = _total_variance(X)
        noise = -RidgeCV(spread * np.logspace(-2, 3, 6)).fit(X, y).best_score_ / y.var()
        model = Ridge(RIDGE_STRENGTH * spread * max(noise, 1e-6)).fit(X, y)
        self._keep(model.coef_, model.intercept_)


class SupportVectors(Predictor):
    """Support vector classification or regression with a radial kernel. It holds samples."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        rows = _affordable_rows(y if self.n_classes else np.zeros(len(y), np.int64))
        self._points, self._gamma = X[rows], SVM_GAMMA / _total_variance(X)
        # One kernel serves every class.
        kernel = rbf_kernel(self._points, gamma=self._gamma)
        if not self.n_classes:
            self._scale = y.std()
            self._machines = [SVR(kernel="precomputed", C=SVM_C).fit(kernel, y[rows] / self._scale)]
            return
        self._machines = []
        for position in scored_classes(len(self.learnt)):
            checkpoint()
            machine = SVC(kernel="precomputed", C=SVM_C, class_weight="balanced")
            self._machines.append(machine.fit(kernel, y[rows] == self.learnt[position]))

    def _evidence(self, X: np.ndarray) -> np.ndarray:
        kernel = rbf_kernel(X, self._points, gamma=self._gamma)
        if not self.n_classes:
            return self._machines[0].predict(kernel)[:, None] * self._scale
        margins = np.column_stack([each.decision_function(kernel) for each in self._machines])
        return log_odds(margins) if len(self._machines) == 1 else margins


PREDICTORS: dict[str, type[Predictor]] = {
    "svm": SupportVectors,
    "logistic": Logistic,
    "lda": Discriminant,
    "naive-bayes": NaiveBayes,
    "svr": SupportVectors,
    "ridge": RidgeRegression,
}


def _total_variance(X: np.ndarray) -> float:
    """Penalties and kernel widths scale with it, so that one setting suits every size."""
    return float(X.var(axis=0).sum())


def _affordable_rows(y: np.ndarray) -> np.ndarray:
    """At most `MOST_SVM_SAMPLES`. Taking turns among the classes keeps the rare ones whole."""
    if len(y) <= MOST_SVM_SAMPLES:
        return np.arange(len(y))
    rows = random_stream(0, "svm samples").permutation(len(y))
    turns = np.cumsum(y[rows, None] == np.arange(y.max() + 1), axis=0)[range(len(y)), y[rows]]
    return rows[np.argsort(turns, kind="stable")[:MOST_SVM_SAMPLES]]

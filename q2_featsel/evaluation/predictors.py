"""The Fizzy paper's four classifiers, and their counterparts for a number.

Each learns from a fold's dense, standardised columns, and predicts its held-out samples.
"""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, SVR

from q2_featsel.evaluation.inputs import Inputs
from q2_featsel.model.families import log_odds
from q2_featsel.preprocessing.scaling import Residualiser
from q2_featsel.runtime import checkpoint, random_stream
from q2_featsel.stats.metrics import scored_classes
from q2_featsel.study.outcomes.base import Outcome, indicators

# Each was chosen by its mean score over many real tables.
LOGISTIC_C = 0.3
SVM_C = 0.3
SVM_GAMMA = 0.3
LDA_SHRINKAGE = 0.8
BAYES_SMOOTHING = 1.0
RIDGE_STRENGTH = 30.0
# A kernel's time and memory grow with the square of this.
MOST_SVM_SAMPLES = 3_000


def predict(name: str, inputs: Inputs, terms: Inputs, outcome: Outcome) -> np.ndarray:
    """Held-out samples by targets. The covariates' `terms` are already out of the `inputs`."""
    if name in REGRESSORS:
        # The number's linear fit on the terms, plus a prediction of what that leaves.
        fit = Residualiser.fit(outcome.targets(), terms.train)
        left, predicted = fit.transform(outcome.targets(), terms.train), fit.predict(terms.test)
        if inputs.train.any() and left.any():
            predicted[:, 0] += REGRESSORS[name](inputs.train, left[:, 0], inputs.test)
        return predicted
    # All zeros is chance. Log odds, unlike probabilities, do not round to ties at 0 and 1.
    y, n_classes = outcome.values, len(outcome.classes)
    present, evidence = np.unique(y), np.zeros((len(inputs.test), n_classes))
    if inputs.train.any() and 1 < len(present) < len(y):
        evidence[:, present] = CLASSIFIERS[name](inputs.train, y, inputs.test)
    return evidence[:, scored_classes(n_classes)]


def _logistic(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Logistic regression with a ridge penalty."""
    # A weight on every sample is C, whose name differs between versions of scikit-learn.
    weights = np.full(len(y), LOGISTIC_C / _total_variance(X))
    model = LogisticRegression(solver="lbfgs", max_iter=1_000).fit(X, y, weights)
    return log_odds(test @ model.coef_.T + model.intercept_)


def _discriminant(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis with a shrunken covariance."""
    if 1 in np.bincount(y):
        # scikit-learn warns of a class of one. Taking every sample twice changes no estimate.
        X, y = np.repeat(X, 2, axis=0), np.repeat(y, 2)
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=LDA_SHRINKAGE).fit(X, y)
    return log_odds(test @ model.coef_.T + model.intercept_)


def _bayes(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    model = GaussianNB(var_smoothing=BAYES_SMOOTHING).fit(X, y)
    return log_odds(model.predict_joint_log_proba(test))


def _svm(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    rows, present, margins = _affordable_rows(y), np.unique(y), []
    kernel, test_kernel = _radial_kernels(X, rows, test)
    for code in present[scored_classes(len(present))]:
        checkpoint()
        machine = SVC(kernel="precomputed", C=SVM_C, class_weight="balanced")
        margins.append(machine.fit(kernel, y[rows] == code).decision_function(test_kernel))
    return np.column_stack(margins if len(present) > 2 else [-margins[0], margins[0]])


def _ridge(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Its penalty grows with the outcome's noise."""
    # Selected features flatter a leave-one-out choice of strength, so it only gauges the noise.
    spread = _total_variance(X)
    noise = -RidgeCV(spread * np.logspace(-2, 3, 6)).fit(X, y).best_score_ / y.var()
    model = Ridge(RIDGE_STRENGTH * spread * max(noise, 1e-6)).fit(X, y)
    return test @ model.coef_ + model.intercept_


def _svr(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    rows = _affordable_rows(np.zeros(len(y), np.int64))
    kernel, test_kernel = _radial_kernels(X, rows, test)
    machine = SVR(kernel="precomputed", C=SVM_C).fit(kernel, y[rows] / y.std())
    return machine.predict(test_kernel) * y.std()


# A classifier gives a column for each class that `y` holds, and a regressor gives the number.
CLASSIFIERS = {"svm": _svm, "logistic": _logistic, "lda": _discriminant, "naive-bayes": _bayes}
REGRESSORS = {"svr": _svr, "ridge": _ridge}


def _total_variance(X: np.ndarray) -> float:
    """Penalties and kernel widths scale with it, so that one setting suits every size."""
    return float(X.var(axis=0).sum())


def _radial_kernels(
    X: np.ndarray, rows: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Among these training rows, and from the test samples to them. They serve every class."""
    gamma = SVM_GAMMA / _total_variance(X)
    return rbf_kernel(X[rows], gamma=gamma), rbf_kernel(test, X[rows], gamma=gamma)


def _affordable_rows(y: np.ndarray) -> np.ndarray:
    """At most `MOST_SVM_SAMPLES`. Taking turns among the classes keeps the rare ones whole."""
    if len(y) <= MOST_SVM_SAMPLES:
        return np.arange(len(y))
    rows = random_stream(0, "svm samples").permutation(len(y))
    turns = np.cumsum(indicators(y[rows], y.max() + 1), axis=0)[range(len(y)), y[rows]]
    return rows[np.argsort(turns, kind="stable")[:MOST_SVM_SAMPLES]]

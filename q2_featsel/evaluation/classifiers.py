"""The paper's four classifiers, and their counterparts for a number.

LDA and naive Bayes are scikit-learn's models, written out: its checks take far longer than these
closed forms, and hold up the other threads.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.svm import SVC, SVR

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


def model_names(classifiers: Sequence[str], for_number: bool) -> list[str]:
    """A number gets support vector regression for the SVM, and ridge regression for the rest."""
    if not for_number:
        return list(classifiers)
    return list(dict.fromkeys("svr" if name == "svm" else "ridge" for name in classifiers))


def predict_number(name: str, train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """`train` and `y` are centred."""
    if not train.any() or not y.any():
        return np.zeros(len(test))
    if name == "ridge":
        # Selected features flatter a leave-one-out choice of strength, so it only gauges the noise.
        spread = _total_variance(train)
        noise = -RidgeCV(spread * np.logspace(-2, 3, 6)).fit(train, y).best_score_ / y.var()
        model = Ridge(RIDGE_STRENGTH * spread * max(noise, 1e-6))
        return model.fit(train, y).predict(test)
    rows, kernel, test_kernel = _kernels(train, np.zeros(len(y), int), test)
    model = SVR(kernel="precomputed", C=SVM_C).fit(kernel, y[rows] / y.std())
    return model.predict(test_kernel) * y.std()


def predict_classes(
    name: str, train: np.ndarray, y: np.ndarray, test: np.ndarray, n_classes: int
) -> np.ndarray:
    """Evidence for each of `scored_classes` against the rest; all zeros is chance.

    Log odds, unlike probabilities, do not round to ties at 0 and 1. `train` is centred.
    """
    evidence = np.zeros((len(test), n_classes))
    present = np.unique(y)
    if train.any() and 1 < len(present) < len(y):
        evidence[:, present] = _CLASSIFIERS[name](train, y, test)
    return evidence[:, scored_classes(n_classes)]


def _svm(train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    rows, kernel, test_kernel = _kernels(train, y, test)
    model = SVC(kernel="precomputed", C=SVM_C, class_weight="balanced")
    present = np.unique(y)
    margins = []
    for code in present[scored_classes(len(present))]:
        checkpoint()
        margins.append(model.fit(kernel, y[rows] == code).decision_function(test_kernel))
    return _log_odds(margins[0]) if len(margins) == 1 else np.column_stack(margins)


def _logistic(train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    model = LogisticRegression(C=LOGISTIC_C / _total_variance(train), max_iter=1_000)
    return _log_odds(model.fit(train, y).decision_function(test))


def _lda(train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    shares, means, deviations = _by_class(train, y)
    within = np.vstack(deviations)
    pooled = within.T @ within / len(y)
    sphere = np.eye(len(pooled)) * np.trace(pooled) / len(pooled)
    slopes = np.linalg.lstsq(pooled + LDA_SHRINKAGE * (sphere - pooled), means.T, rcond=None)[0]
    return _log_odds(test @ slopes - (means * slopes.T).sum(axis=1) / 2 + np.log(shares))


def _naive_bayes(train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    shares, means, deviations = _by_class(train, y)
    variances = np.array([(own**2).mean(axis=0) for own in deviations])
    variances += BAYES_SMOOTHING * train.var(axis=0).max()
    distances = [((test - m) ** 2 / v).sum(axis=1) for m, v in zip(means, variances, strict=True)]
    return _log_odds(np.log(shares) - (np.log(variances).sum(axis=1) + np.transpose(distances)) / 2)


def _by_class(train: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Each class's share of the samples, its mean, and its samples less that."""
    parts = [train[y == code] for code in np.unique(y)]
    means = np.array([part.mean(axis=0) for part in parts])
    shares = np.array([len(part) / len(y) for part in parts])
    return shares, means, [part - mean for part, mean in zip(parts, means, strict=True)]


_CLASSIFIERS = {"svm": _svm, "logistic": _logistic, "lda": _lda, "naive-bayes": _naive_bayes}


def _total_variance(train: np.ndarray) -> float:
    """Penalties and kernel widths scale with it, so that one setting suits every size."""
    return float(train.var(axis=0).sum())


def _kernels(train: np.ndarray, y: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, ...]:
    """The training rows used, and their radial kernel with themselves and with `test`."""
    rows = np.arange(len(y))
    if len(y) > MOST_SVM_SAMPLES:
        # Taking turns among the classes keeps the rare ones whole.
        rows = random_stream(0, "svm samples").permutation(rows)
        turns = np.cumsum(y[rows, None] == np.arange(y.max() + 1), axis=0)[range(len(y)), y[rows]]
        rows = rows[np.argsort(turns, kind="stable")[:MOST_SVM_SAMPLES]]
    # exp(-gamma |a - b|²). scikit-learn's takes longer than the fit.
    points = np.vstack([train[rows], test]) * np.sqrt(2 * SVM_GAMMA / _total_variance(train))
    halves, ones = (points**2).sum(axis=1) / -2, np.ones(len(points))
    others = np.column_stack([points, ones, halves])[: len(rows)]
    kernel = np.column_stack([points, halves, ones]) @ others.T
    # Single precision is several times as fast, and is what the solver keeps anyway.
    np.exp(kernel, out=kernel, dtype=np.float32)
    return rows, kernel[: len(rows)], kernel[len(rows) :]


def _log_odds(decisions: np.ndarray) -> np.ndarray:
    if decisions.ndim == 1:
        return np.column_stack([-decisions, decisions])
    others = [np.delete(decisions, code, axis=1) for code in range(decisions.shape[1])]
    return decisions - np.logaddexp.reduce(others, axis=2).T

"""The names by which `evaluate` and `discover` know selectors and classifiers."""

from q2_featsel.selectors.catalogue import PRESETS as SELECTORS

__all__ = ["CLASSIFIERS", "SELECTORS"]

CLASSIFIERS = ("svm", "logistic", "lda", "naive-bayes")

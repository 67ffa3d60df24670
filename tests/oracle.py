"""The information criteria straight from their definitions, with no shortcut."""

from collections import Counter
from math import log2

import numpy as np


def entropy(*columns):
    counts = Counter(zip(*(np.asarray(column).tolist() for column in columns), strict=True))
    total = sum(counts.values())
    return -sum(count / total * log2(count / total) for count in counts.values())


def information(first, second, given):
    """I(first; second | given), each a list of columns."""
    return (
        entropy(*first, *given)
        + entropy(*second, *given)
        - entropy(*first, *second, *given)
        - entropy(*given)
    )


def score(criterion, x, y, picked, strata=None, beta=1.0, gamma=1.0):
    z = [np.zeros(len(y)) if strata is None else strata]
    relevance = information([x], [y], z)
    if not picked or criterion == "mim":
        return relevance
    beta, gamma = {"cife": (1, 1), "mifs": (1, 0), "condred": (0, 1)}.get(criterion, (beta, gamma))
    redundancy = np.array([information([x], [s], z) for s in picked])
    synergy = np.array([information([x], [s], [y, *z]) for s in picked])
    joint = np.array([information([x, s], [y], z) for s in picked])
    spread = np.array([max(entropy(x, s, y, *z) - entropy(*z), 1e-12) for s in picked])
    return {
        "mrmr": relevance - redundancy.mean(),
        "mrmr-quotient": relevance / max(redundancy.mean(), 1e-12),
        "jmi": joint.sum(),
        "disr": (joint / spread).sum(),
        "jmim": joint.min(),
        "njmim": (joint / spread).min(),
        "cmim": min(relevance, *(information([x], [y], [s, *z]) for s in picked)),
        "icap": relevance - np.maximum(0, redundancy - synergy).sum(),
        "condmi": information([x], [y], [*picked, *z]),
    }.get(criterion, relevance - beta * redundancy.sum() + gamma * synergy.sum())

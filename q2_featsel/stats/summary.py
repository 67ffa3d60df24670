"""What each feature's relative abundance looks like against the outcome."""

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.study.study import Study
from q2_featsel.study.tables import described_values, with_values


def feature_summary(study: Study) -> pd.DataFrame:
    """Means, sample standard deviations and the direction, indexed by feature id.

    The direction alone is given the covariates: pooling cohorts can reverse it.
    """
    values = described_values(study.table)
    outcome, terms = study.outcome, study.design.covariates
    codes = outcome.values if outcome.classes else np.zeros(len(outcome.values), int)
    membership = (codes[:, None] == np.arange(len(outcome.classes or [0]))).astype(float)
    sizes = membership.sum(axis=0)
    means = values.T @ membership / sizes
    squares = with_values(values, values.data**2).T @ membership
    deviations = np.sqrt(np.maximum(squares - sizes * means**2, 0) / np.maximum(sizes - 1, 1))

    columns = {}
    if outcome.classes:
        for code, label in enumerate(outcome.classes):
            columns[f"mean:{label}"], columns[f"sd:{label}"] = means[:, code], deviations[:, code]
        if terms.size:
            means = _coefficients(values, membership, terms)
        effect = means[:, 1:] @ (sizes[1:] / sizes[1:].sum()) - means[:, 0]
        highest = np.array(outcome.classes, dtype=object)[means.argmax(axis=1)]
        columns["higher_in"] = np.where(np.ptp(means, axis=1) > 0, highest, None)  # type: ignore[call-overload]
    else:
        standard = (outcome.values - outcome.values.mean()) / outcome.values.std(ddof=1)
        spread = deviations[:, 0] * (sizes[0] - 1)
        effect = np.divide(values.T @ standard, spread, np.zeros(len(spread)), where=spread > 0)
        columns = {"mean": means[:, 0], "sd": deviations[:, 0], "correlation": effect}
        if terms.size:
            effect = _coefficients(values, standard[:, None], terms)[:, 0]
    directions = np.array(["none", "positive", "negative"], dtype=object)
    columns["direction"] = directions[np.sign(effect).astype(int)]
    return pd.DataFrame(columns, index=pd.Index(study.feature_ids, name="id"))


def _coefficients(values: sparse.csc_array, wanted: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Each feature's least-squares coefficients on the `wanted` columns, beside the terms."""
    standard = (terms - terms.mean(axis=0)) / terms.std(axis=0)
    return values.T @ np.linalg.pinv(np.hstack([wanted, standard]))[: wanted.shape[1]].T

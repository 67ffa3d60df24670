"""What each feature's relative abundance looks like against the outcome."""

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.study.abundance import relative_abundance
from q2_featsel.study.study import Study
from q2_featsel.study.tables import with_values


def described_values(table: sparse.csc_array) -> sparse.csc_array:
    """Relative abundances; a table with negative values has none, and stays as it is."""
    return table if table.data.min(initial=0) < 0 else relative_abundance(table)


def feature_summary(study: Study) -> pd.DataFrame:
    """Means, sample standard deviations and the direction, indexed by feature id."""
    values = described_values(study.table)
    outcome = study.outcome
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
        effect = means[:, 1:] @ (sizes[1:] / sizes[1:].sum()) - means[:, 0]
        highest = np.array(outcome.classes, dtype=object)[means.argmax(axis=1)]
        columns["higher_in"] = np.where(np.ptp(means, axis=1) > 0, highest, None)  # type: ignore[call-overload]
    else:
        standard = (outcome.values - outcome.values.mean()) / outcome.values.std(ddof=1)
        spread = deviations[:, 0] * (sizes[0] - 1)
        effect = np.divide(values.T @ standard, spread, np.zeros(len(spread)), where=spread > 0)
        columns = {"mean": means[:, 0], "sd": deviations[:, 0], "correlation": effect}
    directions = np.array(["none", "positive", "negative"], dtype=object)
    columns["direction"] = directions[np.sign(effect).astype(int)]
    return pd.DataFrame(columns, index=pd.Index(study.feature_ids, name="id"))

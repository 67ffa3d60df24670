"""An order for each group's samples, where the user gave no time."""

import numpy as np
from scipy import sparse

from q2_featsel.study.covariates import members
from q2_featsel.study.scale import Scale
from q2_featsel.study.tables import relative_abundance

_ITERATIONS = 20


def order_by_drift(table: sparse.csc_array, scale: Scale, groups: np.ndarray) -> np.ndarray:
    """Each sample's place along the main axis of change within its group.

    Communities drift, so this is close to the order in time. A permuted outcome laid along it is
    as smooth as the real one, which would otherwise fit the drift better than any of them.
    """
    values = (relative_abundance(table) if scale.zero_is_absence else table).tocsr()
    values.data = np.sign(values.data) * np.sqrt(np.abs(values.data))
    places, common_axis = np.zeros(len(groups)), np.zeros(table.shape[1])
    for rows in members(groups):
        if len(rows) < 2:
            continue
        features = np.unique(values[rows].indices)
        own = values[rows][:, features]
        across = own.T
        scores = np.cos(np.arange(len(rows)))
        for _ in range(_ITERATIONS):
            axis = across @ (scores - scores.mean())
            axis /= np.linalg.norm(axis) or 1
            scores = own @ axis
        # An axis has no direction of its own; a drift that groups share must run one way.
        sign = 1 if axis @ common_axis[features] >= 0 else -1
        common_axis[features] += sign * axis
        places[rows] = sign * scores
    return places

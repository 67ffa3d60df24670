"""Bootstrap intervals that resample whole subjects."""

import numpy as np
from scipy import special

from q2_featsel.runtime import random_stream
from q2_featsel.stats.metrics import LEVEL
from q2_featsel.stats.resampling import bootstrap_weights
from q2_featsel.study.design import Design

N_RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100


def resampled_means(design: Design, values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Class means, as resamples by classes by columns; NaN where a resample lacks the class."""
    rng = random_stream(0, "intervals")
    by_class = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    means = np.empty((N_RESAMPLES, len(by_class), values.shape[1]))
    for block in np.split(means, N_RESAMPLES // _RESAMPLES_AT_ONCE):
        weights = np.array([bootstrap_weights(design, rng) for _ in block], dtype=float)
        for code, rows in enumerate(by_class):
            sizes = weights[:, rows].sum(axis=1, keepdims=True)
            block[:, code] = weights[:, rows] @ values[rows] / np.where(sizes > 0, sizes, np.nan)
    return means


def resampled_correlations(design: Design, values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each column's correlation with `target`, as resamples by columns; 0 where it is constant."""
    x, y = values - values.mean(axis=0), (target - target.mean())[:, None]
    moments = resampled_means(design, np.hstack([x, x * x, x * y, y, y * y]), np.zeros(len(y), int))
    mean_x, xx, xy, of_y = np.split(moments[:, 0], x.shape[1] * np.arange(1, 4), axis=1)
    mean_y, yy = of_y[:, :1], of_y[:, 1:]
    spread = (xx - mean_x**2) * (yy - mean_y**2)
    varies = spread > 1e-12 * xx * yy
    return np.where(varies, xy - mean_x * mean_y, 0) / np.sqrt(np.where(varies, spread, 1))


def interval(resampled: np.ndarray, n_units: int) -> np.ndarray:
    """Lower and upper ends for each column.

    Plain percentiles are too narrow with few subjects, so the tails are those of Student's t
    (Hesterberg's expanded percentile interval).
    """
    reach = np.sqrt(n_units / (n_units - 1)) * special.stdtrit(n_units - 1, (1 + LEVEL) / 2)
    complete = resampled[~np.isnan(resampled).any(axis=1)]
    return np.quantile(complete, special.ndtr([-reach, reach]), axis=0)

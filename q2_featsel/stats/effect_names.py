"""The names of the effects' columns in `details`."""

from collections.abc import Mapping, Sequence

import numpy as np

Columns = dict[str, np.ndarray]

EFFECT_SIZE = "effect_size"
FOLD_CHANGE = "log2_fold_change"
ODDS_RATIO = "log_odds_ratio"


def column(effect: str, part: str = "", label: str | None = None) -> str:
    """Name a column, such as ``log_odds_ratio_low:CLASS``. Without a `part` it is the estimate."""
    name = f"{effect}_{part}" if part else effect
    return name if label is None else f"{name}:{label}"


def named_columns(
    effect: str, parts: Mapping[str, np.ndarray], labels: Sequence[str | None]
) -> Columns:
    """Each of the `parts` is an array of features by labels."""
    return {
        column(effect, part, label): values[:, k]
        for k, label in enumerate(labels)
        for part, values in parts.items()
    }

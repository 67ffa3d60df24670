"""The names of the effects' columns in `details`."""

EFFECT_SIZE = "effect_size"
FOLD_CHANGE = "log2_fold_change"
ODDS_RATIO = "log_odds_ratio"


def column(effect: str, part: str = "", label: str | None = None) -> str:
    """Name a column, such as ``log_odds_ratio_low:CLASS``. Without a `part` it is the estimate."""
    name = f"{effect}_{part}" if part else effect
    return name if label is None else f"{name}:{label}"

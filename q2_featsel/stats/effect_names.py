"""The names of the effects' columns in `details`."""

from collections.abc import Sequence

EFFECT_SIZE = "effect_size"
FOLD_CHANGE = "log2_fold_change"
ODDS_RATIO = "log_odds_ratio"


def column(effect: str, part: str = "", label: str | None = None) -> str:
    """Name a column, such as ``log_odds_ratio_low:CLASS``.

    Parameters
    ----------
    effect : str
    part : str, optional
        What of the effect it holds, such as "low"; the estimate itself if empty.
    label : str, optional
        The class, where there is a column for each.

    Returns
    -------
    str
    """
    name = f"{effect}_{part}" if part else effect
    return name if label is None else f"{name}:{label}"


def contrast_labels(classes: Sequence[str] | None) -> list[str | None]:
    """The label of each effect's columns.

    Parameters
    ----------
    classes : sequence of str, optional
        The outcome's, with the reference first; none for a number.

    Returns
    -------
    list
        Every class but the reference or, where there is a single effect, one None.
    """
    return list(classes[1:]) if classes and len(classes) > 2 else [None]

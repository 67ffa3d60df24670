"""What the columns of the details are called on a page."""

from q2_featsel.stats.effect_names import EFFECT_SIZE, FOLD_CHANGE, ODDS_RATIO
from q2_featsel.study.record import StudyRecord
from q2_featsel.visualizers.text.conditions import adjusted_for

# The two parts of a feature's overall effect.
PARTS = FOLD_CHANGE, ODDS_RATIO
EFFECT_TITLES = {
    EFFECT_SIZE: "Effect size (rank correlation)",
    FOLD_CHANGE: "Log₂ fold change where present",
    ODDS_RATIO: "Log odds ratio of presence",
}
EFFECT_HEADINGS = {
    EFFECT_SIZE: "Effect size",
    FOLD_CHANGE: "Log₂ fold change",
    ODDS_RATIO: "Log odds ratio",
}
_DESCRIPTIONS = ("mean", "sd", "prevalence", "correlation")


def describes_the_table(column: str) -> bool:
    """Whether every selector gives this column, whatever its own scores are."""
    name = column.partition(":")[0]
    return name in _DESCRIPTIONS or any(effect in name for effect in EFFECT_TITLES)


def effect_heading(effect: str, label: str | None) -> str:
    return EFFECT_HEADINGS[effect] if label is None else f"{EFFECT_HEADINGS[effect]}, {label}"


def heading(column: str, record: StudyRecord) -> str:
    adjusted = " (adjusted)" if adjusted_for(record) else ""
    if column == "higher_in":
        return ("Higher in" if len(record.outcome.classes) == 2 else "Highest in") + adjusted
    if column == "direction":
        return f"Direction{adjusted}"
    name, _, label = column.partition(":")
    if name == "prevalence" and label:
        return f"Present in {label}"
    words = name.removesuffix("_value").replace("_", " ")
    if len(words) > 1:
        words = words.capitalize().replace("bayes", "Bayes").replace("Lda", "LDA")
    return f"{words}, {label}" if label else words

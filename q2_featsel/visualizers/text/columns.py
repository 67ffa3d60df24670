"""What the columns of the details are called on a page."""

from q2_featsel.stats.effect_names import EFFECT_SIZE, FOLD_CHANGE, ODDS_RATIO
from q2_featsel.study.record import StudyRecord
from q2_featsel.visualizers.outcomes.base import presentation_of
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


def side_heading(record: StudyRecord) -> str:
    words = presentation_of(record.outcome).side_heading()
    return f"{words} (adjusted)" if adjusted_for(record) else words


def heading(column: str, record: StudyRecord) -> str:
    if column == presentation_of(record.outcome).side_column:
        return side_heading(record)
    name, _, label = column.partition(":")
    if name == "prevalence" and label:
        return f"Present in {label}"
    words = name.removesuffix("_value").replace("_", " ")
    if len(words) > 1:
        words = words.capitalize().replace("bayes", "Bayes").replace("Lda", "LDA")
    return f"{words}, {label}" if label else words

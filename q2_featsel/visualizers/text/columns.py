"""What the columns of the details are called on a page."""

from q2_featsel.stats.effect_names import FOLD_CHANGE, ODDS_RATIO
from q2_featsel.study.record import StudyRecord
from q2_featsel.visualizers.text.conditions import adjusted_for

EFFECT_TITLES = {
    FOLD_CHANGE: "Log₂ fold change where present",
    ODDS_RATIO: "Log odds ratio of presence",
}
EFFECT_HEADINGS = {FOLD_CHANGE: "Log₂ fold change", ODDS_RATIO: "Log odds ratio"}
_DESCRIPTIONS = ("mean", "sd", "prevalence", "correlation")


def describes_the_table(column: str) -> bool:
    """Whether every selector gives this column, whatever its own scores are."""
    name = column.partition(":")[0]
    return name in _DESCRIPTIONS or any(effect in name for effect in EFFECT_TITLES)


def heading(column: str, record: StudyRecord) -> str:
    adjusted = " (adjusted)" * bool(adjusted_for(record))
    if column == "higher_in":
        return ("Higher in" if len(record.outcome.classes) == 2 else "Highest in") + adjusted
    if column == "direction":
        return f"Direction{adjusted}"
    name, _, label = column.partition(":")
    if name == "prevalence" and label:
        return f"Present in {label}"
    words = name.removesuffix("_value").replace("_", " ")
    words = words if len(words) == 1 else words.capitalize().replace("bayes", "Bayes")
    return words + f", {label}" * bool(label)

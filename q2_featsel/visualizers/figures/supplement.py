"""The supplementary table: the markers on the page, and every eligible feature in a file."""

from itertools import product

import pandas as pd

from q2_featsel.stats.effect_names import column
from q2_featsel.study.record import StudyRecord
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures import effects
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import File, Table
from q2_featsel.visualizers.signature import name_columns, with_names
from q2_featsel.visualizers.text.columns import EFFECT_HEADINGS, PARTS, heading, side_heading
from q2_featsel.visualizers.text.conditions import adjusted_for
from q2_featsel.wording import count, first_of

MOST_CELLS = 800_000  # more would not fit in a report, even compressed
MOST_POOLED_ROWS = 100
_NAME_HEADINGS = {"rank": "Rank", "name": "Name", "id": "Feature ID"}


def _described(features: pd.DataFrame) -> pd.DataFrame:
    """The ids and names, then the details' columns under their own names."""
    names = features[["id", *name_columns(features)]].rename(columns={"label": "name"})
    return names.join(features.drop(columns=["id", "label", "name", "lineage"]))


def markers_table(features: pd.DataFrame, record: StudyRecord) -> Table:
    """`features` are named, and have those of the details' columns that are known."""
    presentation = presentation_of(record.outcome)
    shares = presentation.prevalence_columns()
    tests = [name for name in ("p_value", "q_value") if name in features]
    headings = _NAME_HEADINGS | {name: heading(name, record) for name in ["rests_on", *tests]}
    headings[presentation.side_column], intervals = side_heading(record), {}
    for (effect, words), label in product(EFFECT_HEADINGS.items(), presentation.comparisons()):
        name, low, high = (column(effect, end, label) for end in effects.ENDS)
        if name in features:
            headings[name] = words if label is None else f"{words}, {label}"
            intervals[name] = low, high
    headings |= {name: heading(name, record) for name in shares}
    data = _described(features).drop(
        columns=["importance", "selected", "eligible"], errors="ignore"
    )
    data = data.drop(columns=data.columns[data.isna().all()].intersection(["rests_on"]))
    data = rounded(data.iloc[: MOST_CELLS // 4 // data.shape[1]], 4)
    caption = ""
    if intervals:
        caption = f"{effects.about_effects(record)} {effects.about_effect_size(features)}".strip()
    if adjusted_for(record):
        caption += " Prevalences are as observed."
    if "q_value" in tests:
        caption += " p tests the association with the outcome, and q is its false discovery rate."
    return Table(
        "markers",
        "The markers",
        data,
        f"{caption} The downloads have more columns, named as in the details.".strip(),
        formats=dict.fromkeys(intervals, ".2f")
        | dict.fromkeys(shares, ".0%")
        | dict.fromkeys(tests, ".2g"),
        quiet=["id"] if "name" in data else [],
        headings={name: words for name, words in headings.items() if name in data},
        intervals=intervals,
        n_rows=len(features),
    )


def pooled_tables(features: pd.DataFrame, record: StudyRecord) -> list[Table]:
    """The numbers behind the forest plot's diamonds."""
    presentation = presentation_of(record.outcome)
    n_comparisons = len(presentation.comparisons())
    best = features.iloc[: max(1, MOST_POOLED_ROWS // n_comparisons)]
    rows = effects.pooled_rows(best, presentation, ["id", "rank", "label"])
    if not effects.estimated(rows):
        return []
    headings = {"rank": "Rank", "name": "Name"}
    if n_comparisons > 1:
        headings["comparison"] = "Comparison"
    formats: dict[str, str] = {}
    intervals = {}
    for effect in effects.estimated(rows):
        pooled, low, high = (column(f"pooled_{effect}", end) for end in effects.ENDS)
        i2, p = column(effect, "i2"), column(effect, "heterogeneity_p")
        headings |= {pooled: EFFECT_HEADINGS[effect], i2: "I²", p: "Heterogeneity p"}
        formats |= {pooled: ".2f", i2: ".0%", p: ".2g"}
        intervals[pooled] = low, high
    names = {"label": "name"} | {
        column(effect, end): column(f"pooled_{effect}", end)
        for effect in PARTS
        for end in effects.ENDS
    }
    table = Table(
        "pooled",
        "Effects pooled over the cohorts",
        rounded(rows.sort_values("rank", kind="stable").rename(columns=names), 6),
        f"For {first_of(len(best), len(features))}: the random-effects summaries, with 95% "
        "intervals. Quote these for cohorts like the ones studied, and the markers’ own effects "
        "for the cohorts at hand. Pooling needs two cohorts that each give an interval.",
        formats=formats,
        folded_rows=5,
        headings=headings,
        intervals=intervals,
    )
    return [table]


def all_features_file(features: pd.DataFrame, taxonomy: pd.Series | None) -> File:
    """`features` are the details' rows, best first."""
    eligible = features[features["eligible"] == "yes"].drop(columns="eligible")
    named = with_names(eligible.iloc[: MOST_CELLS // eligible.shape[1]], taxonomy)
    title = f"All {count(len(eligible), 'eligible feature')}"
    return File("all-features", title, _described(named), len(eligible))

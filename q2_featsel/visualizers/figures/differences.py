"""What the kinds of outcome share in their figure and table of unadjusted differences."""

import pandas as pd

from q2_featsel.stats.intervals import N_RESAMPLES
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures.charts import NUMBER_ROWS, category, layer
from q2_featsel.visualizers.figures.theme import MUTED
from q2_featsel.visualizers.parts import Spec, Table
from q2_featsel.visualizers.signature import NAMES, Markers, feature_table
from q2_featsel.wording import count, quoted

INTERVAL_HOVER = {"low": "Interval from", "high": "Interval to"}


def largest_rows(markers: Markers) -> pd.DataFrame:
    largest = markers.statistics.largest.reset_index(drop=True)
    names = markers.features[NAMES].iloc[largest.pop("marker")]
    return names.reset_index(drop=True).join(largest)


def figures_sentence(markers: Markers, differences_name: str) -> str:
    """For a methods paragraph."""
    return (
        f"{differences_name} are reported unadjusted, with 95% expanded percentile intervals from "
        f"{N_RESAMPLES:,} bootstraps of {_units(markers)}, not corrected for the selection."
    )


def _units(markers: Markers) -> str:
    design = markers.study.design
    if design.groups is None:
        return "samples"
    return f"the {design.n_units:,} whole groups in {quoted(design.names['groups'])}"


def bars_caption(markers: Markers, measure: str, adjusted: str, remark: str = "") -> str:
    """Which markers are drawn, by the size of their `measure`; and what the intervals are."""
    n_shown, total = markers.n_shown, len(markers.features)
    which = f"All {total:,} selected features, by {measure}." if total > 1 else ""
    if n_shown < total:
        which = f"Of all {total:,} selected features, the {n_shown:,} with the largest {measure}."
    text = (
        f"{which}{remark} Lines are 95% bootstrap intervals, from resampling {_units(markers)}. "
        "They are descriptive: they are not corrected for the selection."
    )
    if adjusted:
        text += f" Unlike the selection, they are not adjusted for {adjusted}."
    return text


def diverging_bars(axis: Spec, sides: list[Spec], colour: Spec) -> Spec:
    """`sides` calculates each bar's `side`, and the words for the axis's `left` and `right`."""
    y = category("label", axis={"labelPadding": 46})
    # Where they would meet, the two sides' words take a line each.
    crowded = "7.5 * length(datum.left + datum.right) > width"
    words = {"type": "text", "y": "height", "fontWeight": "bold", "limit": {"expr": "width"}}
    left = words | {"x": 0, "align": "left", "dy": 52}
    right = words | {"x": "width", "align": "right", "dy": {"expr": f"{crowded} ? 68 : 52"}}
    ranks = {"type": "text", "x": -10, "align": "right", "color": MUTED, "fontSize": 11}
    bar = {"type": "bar", "height": {"band": 0.68}, "opacity": 0.72}
    line, first = {"type": "rule", "strokeWidth": 1.2}, "datum.place == 1"
    return {
        "transform": [
            *sides,
            NUMBER_ROWS,
            # Some room on both sides of zero, even where every bar points one way.
            {"calculate": "-0.3 * max(datum.high, 0)", "as": "room_left"},
            {"calculate": "-0.3 * min(datum.low, 0)", "as": "room_right"},
        ],
        "height": {"step": 24},
        "layer": [
            layer(bar, y=y, x=axis, color=colour),
            layer(line, y=y, x=axis | {"field": "low"}, x2={"field": "high"}),
            layer({"type": "point", "size": 0}, y=y, x=axis | {"field": "room_left"}),
            layer({"type": "point", "size": 0}, y=y, x=axis | {"field": "room_right"}),
            layer({"type": "rule", "color": MUTED}, first, x={"datum": 0}),
            layer(ranks, y=y, text={"field": "rank"}),
            layer(ranks | {"y": -8}, first, text={"value": "Rank"}),
            layer(left, first, text={"field": "left"}),
            layer(right, first, text={"field": "right"}),
        ],
    }


def abundance_table(markers: Markers, numbers: pd.DataFrame, caption: str) -> Table:
    if markers.scale.is_relative:
        caption += " The downloads hold proportions, not percentages."
    return feature_table(
        "features",
        f"Abundance of the {count(len(numbers), 'selected feature').removeprefix('1 ')}",
        markers.features.iloc[markers.statistics.strongest_first],
        rounded(numbers, 6),
        caption,
        formats=dict.fromkeys(numbers.columns, markers.scale.number_format)
        | {"Correlation": ".2f"},
        n_rows=len(numbers),
    )

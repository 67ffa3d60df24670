"""Fizzy's figure of differences in mean relative abundance, and the table under it."""

import pandas as pd

from q2_featsel.stats.intervals import N_RESAMPLES
from q2_featsel.stats.marker_statistics import MOST_CLASSES_PAIRED
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures.charts import (
    BLUE,
    MUTED,
    ORANGE,
    category,
    colours,
    layer,
    quantity,
)
from q2_featsel.visualizers.parts import Figure, Hover, Section, Spec, Table
from q2_featsel.visualizers.signature import FEATURE_HOVER, Markers, feature_table
from q2_featsel.wording import count, quoted

_FEW_PAIRS = 10  # with more, the rows are kept short
_NAMES = ["label", *FEATURE_HOVER]


def differences_section(markers: Markers, n_shown: int, adjusted: str) -> Section:
    """`adjusted` is what the selection allowed for, and these plain means do not."""
    title = "Abundance differences" if markers.study.outcome.classes else "Abundance trends"
    if markers.features.empty:
        return Section(title, [])
    if markers.study.outcome.classes:
        figure = _difference_figure(markers, n_shown, adjusted)
        return Section(title, [figure, _class_table(markers)])
    figure = _correlation_figure(markers, n_shown, adjusted)
    return Section(title, [figure, _number_table(markers)])


def _largest_rows(markers: Markers) -> pd.DataFrame:
    largest = markers.statistics.largest.reset_index(drop=True)
    names = markers.features[_NAMES].iloc[largest.pop("marker")]
    return names.reset_index(drop=True).join(largest)


def _difference_rows(markers: Markers) -> pd.DataFrame:
    rows = _largest_rows(markers)
    rows.insert(len(_NAMES), "comparison", rows["other"] + " versus " + rows["reference"])
    if rows["comparison"].nunique() <= _FEW_PAIRS:
        return rows
    return rounded(rows.drop(columns=["name", "lineage"]))


def _difference_figure(markers: Markers, n_shown: int, adjusted: str) -> Figure:
    classes = markers.study.outcome.classes
    axis = quantity(
        "difference",
        f"Difference in mean {markers.measure}",
        axis={"format": "%"} if markers.relative else {},
    )
    sides = [
        {"calculate": "datum.difference > 0 ? datum.other : datum.reference", "as": "side"},
        {"calculate": "'← Higher in ' + datum.reference", "as": "left"},
        {"calculate": "'Higher in ' + datum.other + ' →'", "as": "right"},
    ]
    caption = _which(markers, n_shown, "absolute difference")
    if len(classes) > MOST_CLASSES_PAIRED:
        caption += " Each class is set against the first; to pair others, name them as the classes."
    means = {f"{side}_mean": ("Mean in", side) for side in ("reference", "other")}
    numbers: Hover = {
        **means,
        "difference": "Difference",
        "low": "Interval from",
        "high": "Interval to",
    }
    return Figure(
        "differences",
        f"Differences in mean {markers.measure}",
        _diverging_bars(axis, sides, colours("side", classes, legend=None)),
        _difference_rows(markers),
        f"{caption} {_about_intervals(markers, adjusted)}",
        hover={**FEATURE_HOVER, **numbers},
        formats=dict.fromkeys(numbers, markers.format),
        pick="comparison" if len(classes) > 2 else None,
    )


def _correlation_figure(markers: Markers, n_shown: int, adjusted: str) -> Figure:
    outcome, rows = markers.study.outcome, _largest_rows(markers)
    rows.insert(len(_NAMES), "outcome", outcome.name)
    sides = [
        {"calculate": "datum.correlation > 0 ? 'rises' : 'falls'", "as": "side"},
        {"calculate": "'← Falls with ' + datum.outcome", "as": "left"},
        {"calculate": "'Rises with ' + datum.outcome + ' →'", "as": "right"},
    ]
    colour = colours("side", ["falls", "rises"], [BLUE, ORANGE], legend=None)
    return Figure(
        "differences",
        f"Correlation of {markers.measure} with {quoted(outcome.name)}",
        _diverging_bars(quantity("correlation", "Spearman’s rank correlation"), sides, colour),
        rows,
        f"{_which(markers, n_shown, 'absolute correlation')} {_about_intervals(markers, adjusted)}",
        hover=FEATURE_HOVER
        | {"correlation": "Correlation", "low": "Interval from", "high": "Interval to"},
    )


def _which(markers: Markers, n_shown: int, measure: str) -> str:
    total = len(markers.features)
    if n_shown < total:
        return f"Of all {total:,} selected features, the {n_shown:,} with the largest {measure}."
    return f"All {total:,} selected features, by {measure}." if total > 1 else ""


def figures_sentence(markers: Markers) -> str:
    """For a methods paragraph."""
    effects = "Differences in means" if markers.study.outcome.classes else "Spearman correlations"
    return (
        f"{effects} are reported unadjusted, with 95% expanded percentile intervals from "
        f"{N_RESAMPLES:,} bootstraps of {_units(markers)}, not corrected for the selection."
    )


def _units(markers: Markers) -> str:
    design = markers.study.design
    if design.groups is None:
        return "samples"
    return f"the {design.n_units:,} whole groups in {quoted(design.names['groups'])}"


def _about_intervals(markers: Markers, adjusted: str) -> str:
    text = (
        f"Lines are 95% bootstrap intervals, from resampling {_units(markers)}. They are "
        "descriptive: they are not corrected for the selection."
    )
    if adjusted:
        text += f" Unlike the selection, they are not adjusted for {adjusted}."
    return text


def _diverging_bars(axis: Spec, sides: list[Spec], colour: Spec) -> Spec:
    """`sides` calculates each bar's `side`, and the words for the axis's `left` and `right`."""
    y = category("label", axis={"labelPadding": 46})
    # Where they would meet, the two sides' words take a line each.
    crowded = "7.5 * length(datum.left + datum.right) > width"
    words = {"type": "text", "y": "height", "fontWeight": "bold", "limit": {"expr": "width"}}
    left = words | {"x": 0, "align": "left", "dy": 52}
    right = words | {"x": "width", "align": "right", "dy": {"expr": f"{crowded} ? 68 : 52"}}
    ranks = {"type": "text", "x": -10, "align": "right", "color": MUTED, "fontSize": 11}
    bar = {"type": "bar", "height": {"band": 0.68}, "opacity": 0.72}
    first = "datum.place == 1"
    return {
        "transform": [
            *sides,
            {"window": [{"op": "row_number", "as": "place"}]},
            # Some room on both sides of zero, even where every bar points one way.
            {"calculate": "-0.3 * max(datum.high, 0)", "as": "room_left"},
            {"calculate": "-0.3 * min(datum.low, 0)", "as": "room_right"},
        ],
        "height": {"step": 24},
        "layer": [
            layer(bar, y=y, x=axis, color=colour),
            layer(
                {"type": "rule", "strokeWidth": 1.2},
                y=y,
                x=axis | {"field": "low"},
                x2={"field": "high"},
            ),
            layer({"type": "point", "size": 0}, y=y, x=axis | {"field": "room_left"}),
            layer({"type": "point", "size": 0}, y=y, x=axis | {"field": "room_right"}),
            layer({"type": "rule", "color": MUTED}, first, x={"datum": 0}),
            layer(ranks, y=y, text={"field": "rank"}),
            layer(ranks | {"y": -8}, first, text={"value": "Rank"}),
            layer(left, first, text={"field": "left"}),
            layer(right, first, text={"field": "right"}),
        ],
    }


def _class_table(markers: Markers) -> Table:
    classes = markers.study.outcome.classes
    numbers = pd.DataFrame(
        {
            f"{heading} in {label}": markers.features[f"{column}:{label}"]
            for label in classes
            for column, heading in [("mean", "Mean"), ("sd", "SD")]
        }
    )
    caption = f"Mean and standard deviation (SD) of {markers.measure} in each class"
    if len(classes) == 2:
        numbers["Difference"] = markers.statistics.trends
        caption += f"; the difference is {classes[1]} minus {classes[0]}."
    else:
        caption += ", by the largest difference between two classes."
    return _table(markers, numbers, caption)


def _number_table(markers: Markers) -> Table:
    numbers = markers.features[["mean", "sd"]].set_axis(["Mean", "SD"], axis=1)
    caption = (
        f"Mean and standard deviation (SD) of {markers.measure}, and its rank correlation with "
        f"{quoted(markers.study.outcome.name)}."
    )
    return _table(markers, numbers.assign(Correlation=markers.statistics.trends), caption)


def _table(markers: Markers, numbers: pd.DataFrame, caption: str) -> Table:
    if markers.relative:
        caption += " The downloads hold proportions, not percentages."
    return feature_table(
        "features",
        f"Abundance of the {count(len(numbers), 'selected feature').removeprefix('1 ')}",
        markers.features.iloc[markers.statistics.strongest_first],
        rounded(numbers, 6),
        caption,
        formats=dict.fromkeys(numbers.columns, markers.format) | {"Correlation": ".2f"},
        n_rows=len(numbers),
    )

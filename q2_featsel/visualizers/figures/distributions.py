"""How the markers are spread over the samples: distributions, prevalence and a heatmap."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from q2_featsel.stats.distributions import QUANTILES, Distributions
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures.charts import (
    BETWEEN_ROWS,
    NUMBER_ROWS,
    category,
    layer,
    quantity,
)
from q2_featsel.visualizers.figures.theme import FAINT
from q2_featsel.visualizers.outcomes.base import Presentation
from q2_featsel.visualizers.parts import Figure, Spec
from q2_featsel.visualizers.signature import FEATURE_HOVER, Markers, rank_ranges
from q2_featsel.wording import first_of, quoted

SCATTER_PANELS, SCATTER_POINTS = 6, 500

_BOXES_AT_ONCE = 48
_PANEL_ROOM = 316  # pixels, with the axis and the gap


def abundance_scale(markers: Markers, values: pd.Series) -> tuple[Spec, Spec]:
    """A scale for these values, and its labels. Relative abundances span powers of ten."""
    positive = values[values > 0]
    if not markers.scale.is_relative or positive.empty:
        return {}, {}
    low, high = np.floor(np.log10(positive.min())), np.ceil(np.log10(positive.max()))
    powers = 10.0 ** np.arange(min(low, high - 1), high + 1)
    labels = {"values": powers, "tickCount": 20, "labelExpr": "format(datum.value, '.1~p')"}
    return {"type": "log", "domain": powers[[0, -1]]}, labels


def _box_rows(markers: Markers, spread: Distributions, names: list[str]) -> pd.DataFrame:
    features = markers.features.iloc[: len(spread.quantiles) // len(names)]
    at_once = int(np.clip(_BOXES_AT_ONCE // len(names), 1, 15))
    named = features[["id", "label"]].assign(ranks=rank_ranges(features["rank"], at_once))
    boxes = rounded(spread.quantiles)
    rows = named.iloc[boxes.pop("feature")].reset_index(drop=True)
    return rows.assign(group=np.array(names, object)[boxes.pop("group")]).join(boxes)


def boxes_figure(markers: Markers, spread: Distributions, presentation: Presentation) -> Figure:
    names, colour = presentation.band_legend(markers.study.outcome.values, spread.bands)
    data = _box_rows(markers, spread, names)
    offset = category("group", scale={"domain": names, "paddingInner": 0.2, "paddingOuter": 0.6})
    y = category("label", scale={"paddingInner": 0, "paddingOuter": 0})
    abundance = f"{markers.scale.measure.capitalize()} where present"
    scale, labels = abundance_scale(markers, data[["p5", "p95"]].stack())
    x = {name: quantity(name, abundance, scale=scale, axis=labels) for name in QUANTILES}
    share = quantity("prevalence", "Prevalence", scale={"domain": [0, 1]})
    share["axis"] = {"format": "%", "values": [0, 0.5, 1]}
    height = {"step": 10, "for": "offset"}
    dot = {"type": "point", "size": 22, "fill": "white", "filled": False}
    boxes = [
        layer({"type": "bar", "height": 1.2}, x=x["p5"], x2={"field": "p95"}, color=colour),
        layer("bar", x=x["p25"], x2={"field": "p75"}, color=colour),
        layer(dot, x=x["median"], color=colour),
    ]
    rows = {"y": y | {"axis": BETWEEN_ROWS}, "yOffset": offset}
    unlabelled = y | {"axis": BETWEEN_ROWS | {"labels": False}}
    bars = layer("bar", y=unlabelled, yOffset=offset, x=share, color=colour)
    spec = {
        "hconcat": [
            {"width": 300, "height": height, "encoding": rows, "layer": boxes},
            {"width": 110, "height": height, **bars},
        ],
        "resolve": {"scale": {"y": "shared"}},
        "config": {"mark": {"invalid": "break-paths-show-domains"}, "point": {"strokeWidth": 1}},
    }
    quantiles = {"p25": "Lower quartile", "median": "Median", "p75": "Upper quartile"}
    return Figure(
        "distributions",
        f"Distribution and prevalence in each {presentation.band_name()}",
        spec,
        data,
        f"For {first_of(len(data) // len(names), len(markers.features))}. Left: the "
        "median (dot), quartiles (box) and 5th to 95th percentiles (line) of the samples that have "
        "the feature. Right: the share of samples that have it.",
        hover={"label": "Name", "id": "Feature ID", "group": colour["title"] or "Class"}
        | {"samples": "Samples", "present": "Present in", "prevalence": "Prevalence"}
        | quantiles,
        formats=dict.fromkeys(quantiles, markers.scale.number_format) | {"prevalence": ".0%"},
        pick="ranks" if data["ranks"].nunique() > 1 else None,
    )


def _heatmap_cells(
    markers: Markers, spread: Distributions, presentation: Presentation, names: list[str]
) -> pd.DataFrame:
    study, features = markers.study, markers.features.iloc[: spread.pool_means.shape[1]]
    places = {side: place for place, side in enumerate(presentation.side_names())}
    order = np.argsort(
        features[presentation.side_column].map(places).to_numpy(float), kind="stable"
    )

    firsts = [pool[0] for pool in spread.pools]
    sizes = np.array([len(pool) for pool in spread.pools])
    columns = pd.DataFrame({"group": np.array(names, object)[spread.bands[firsts]]})
    columns["samples"] = [
        f"{first} and {size - 1} more" if size > 1 else first
        for first, size in zip(study.sample_ids[firsts], sizes, strict=True)
    ]
    columns["start"], columns["end"] = np.cumsum(sizes) - sizes, np.cumsum(sizes)
    cells = columns.merge(features[["label"]].iloc[order], how="cross")
    cells["label"] = pd.Categorical(cells["label"], features["label"].iloc[order])
    cells["abundance"] = spread.pool_means[:, order].ravel()
    # Empty cells are not drawn, but the first row also carries the strip of classes.
    return rounded(cells[(cells["abundance"] != 0) | (cells["label"] == cells["label"][0])])


def heatmap_figure(markers: Markers, spread: Distributions, presentation: Presentation) -> Figure:
    outcome = markers.study.outcome
    names, band = presentation.band_legend(outcome.values, spread.bands)
    data = _heatmap_cells(markers, spread, presentation, names)
    rows, per_column = data["label"].cat.categories, (data["end"] - data["start"]).max()
    x = quantity("start", axis=None, scale={"domain": [0, len(spread.bands)], "nice": False})
    scale, labels = abundance_scale(markers, data["abundance"])
    legend = {"orient": "bottom", "titleOrient": "top", "gradientLength": 260, "offset": 12}
    shade = quantity(
        "abundance",
        markers.scale.measure.capitalize(),
        scale=scale | {"scheme": "yellowgreenblue"},
        legend=labels | legend | {"gradientThickness": 10, "labelFontSize": 11},
    )
    span = {"x": x, "x2": {"field": "end"}}
    # Half a pixel of overlap hides the seams between cells.
    cell = {"type": "rect", "x2Offset": 0.5}
    y = category("label", scale={"domain": rows, "paddingInner": 0.08})
    strip = layer(cell | {"y": -16, "y2": -5}, "datum.place == 1", **span, color=band)
    spec = {
        "transform": [NUMBER_ROWS | {"groupby": ["start"]}],
        "height": {"step": 17},
        "view": {"stroke": FAINT},
        "layer": [layer(cell, "datum.abundance != 0", **span, y=y, color=shade), strip],
        "resolve": {"scale": {"color": "independent"}},
        "config": {"legend": {"offset": 26}},
    }
    column = "one sample" if per_column == 1 else f"the mean of up to {per_column} samples"
    return Figure(
        "heatmap",
        "The signature across the samples",
        spec,
        data,
        f"For {first_of(len(rows), len(markers.features))}. Rows are grouped by their "
        f"direction. Each column is {column}, in order of {quoted(outcome.name)}; white is "
        "absent.",
        hover={"label": "Name", "samples": "Sample", "group": outcome.name}
        | {"abundance": markers.scale.measure.capitalize()},
        formats={"abundance": markers.scale.number_format},
    )


def feature_panels(chart: Spec, transforms: Sequence[Spec] = (), shared_axis: bool = False) -> Spec:
    """This chart for each `label`, in the order of the rows, with one y axis or one each."""
    width, height = (266, 200) if shared_axis else (226, 160)
    return {
        "facet": category("label", header={"labelLimit": 260}, sort={"field": "place"}),
        "transform": [NUMBER_ROWS, *transforms],
        "spacing": 24,
        "spec": {"width": width, "height": height, **chart},
        "resolve": {"axis": {"x": "independent"}}
        | ({} if shared_axis else {"scale": {"y": "independent"}}),
        "usermeta": {"panelWidth": _PANEL_ROOM},
    }


def scatter_figure(markers: Markers) -> Figure:
    outcome = markers.study.outcome
    top = markers.statistics.strongest_first[:SCATTER_PANELS]
    n_samples = len(outcome.values)
    spaced = np.linspace(0, n_samples - 1, min(n_samples, SCATTER_POINTS)).round().astype(int)
    rows = np.argsort(outcome.values, kind="stable")[spaced]
    panels = [
        pd.DataFrame(
            {"id": feature_id, "label": label, "sample": markers.study.sample_ids[rows]}
            | {"outcome": outcome.values[rows], "abundance": values[rows]}
        )
        for (feature_id, label), values in zip(
            markers.features["label"].iloc[top].items(), markers.dense(top).T, strict=True
        )
    ]
    y = quantity("abundance", markers.scale.measure.capitalize(), axis={"tickCount": 4})
    if markers.scale.is_relative:
        y |= {"scale": {"type": "sqrt"}, "axis": {"format": "~p", "tickCount": 4, "minExtent": 42}}
    x = quantity("outcome", outcome.name, scale={"zero": False}, axis={"tickCount": 4})
    dots = layer({"type": "point", "size": 18, "opacity": 0.55}, x=x, y=y)
    caption = "Each dot is a sample."
    if len(rows) < n_samples:
        caption += f" {len(rows)} of {n_samples:,} are drawn, evenly spaced."
    if markers.scale.is_relative:
        caption += " Abundance is on a square-root scale."
    return Figure(
        "scatter",
        f"The strongest trends with {quoted(outcome.name)}",
        feature_panels(dots),
        pd.concat(panels),
        caption,
        hover={"id": FEATURE_HOVER["id"], "sample": "Sample", "outcome": outcome.name}
        | {"abundance": markers.scale.measure.capitalize()},
        formats={"abundance": markers.scale.number_format},
    )

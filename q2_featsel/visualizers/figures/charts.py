"""The look of every chart, and short ways to write the Vega-Lite that charts share."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

from q2_featsel.visualizers.parts import Spec

# Okabe and Ito's colours, then six of Tol's: both sets are made for colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
PALETTE = [BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9"]
PALETTE += ["#332288", "#999933", "#882255", "#44AA99", "#AA4499", "#117733"]
INK, MUTED, GREY, FAINT = "#1f2933", "#52606d", "#9aa5b1", "#e4e7eb"

_TITLE = {"titleFontSize": 12, "titleFontWeight": "normal", "titleColor": INK}
_LABEL = {"labelFontSize": 12, "labelColor": INK}
THEME: Spec = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "aria": False,  # Vega-Lite would build its descriptions as expressions, titles included
    "view": {"stroke": None, "continuousHeight": 260, "step": 22},
    "axis": {**_TITLE, **_LABEL, "titlePadding": 10, "gridColor": FAINT, "gridWidth": 0.7}
    | {"labelLimit": 180, "domainColor": GREY, "tickColor": GREY},
    "axisQuantitative": {"tickCount": 6, "labelFontSize": 11, "labelColor": MUTED},
    "axisYDiscrete": {"ticks": False, "domain": False, "labelPadding": 8},
    "axisXDiscrete": {"labelAngle": 0},
    "legend": {**_TITLE, **_LABEL, "orient": "top", "titleOrient": "left", "labelLimit": 300}
    | {"columnPadding": 16, "symbolOpacity": 1, "symbolLimit": 0, "offset": 12},
    "header": {**_TITLE, **_LABEL, "labelFontWeight": "bold", "labelAnchor": "start"},
    "range": {"category": PALETTE, "heatmap": {"scheme": "blues"}},
    "mark": {"color": BLUE},
    "point": {"filled": True, "size": 45, "opacity": 1},
    "rule": {"color": INK},
    "text": {"color": INK, "fontSize": 12},
}
# An axis whose grid lines run between the rows.
BETWEEN_ROWS: Spec = {"grid": True, "tickBand": "extent"}
# A transform that numbers the rows from 1, as their `place`.
NUMBER_ROWS: Spec = {"window": [{"op": "row_number", "as": "place"}]}


def quantity(field: str, title: str | None = None, **more: Any) -> Spec:
    """Encode a column of numbers."""
    return {"field": field, "type": "quantitative", "title": title, **more}


def category(field: str, title: str | None = None, **more: Any) -> Spec:
    """Encode a column of names, in the order of the data's rows."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **more}


def colours(
    field: str, names: Sequence[str], palette: Sequence[str] = PALETTE, **more: Any
) -> Spec:
    """Colour by name, so that a name keeps its colour from one figure to the next."""
    scale = {"domain": list(names), "range": list(islice(cycle(palette), len(names)))}
    return {"field": field, "type": "nominal", "title": None, "scale": scale, **more}


def layer(mark: str | Spec, where: str | None = None, /, **encoding: Spec) -> Spec:
    """One kind of mark. `where` is a Vega expression that keeps some rows: never users' text."""
    transform = {"transform": [{"filter": where}]} if where else {}
    return {"mark": mark, "encoding": encoding, **transform}


def guide(mark: Spec | None = None, **positions: float) -> Spec:
    """A layer with one fixed line, as in `guide(y=0.5)`, or with the mark given."""
    return {
        "data": {"values": [{}]},
        "mark": mark or {"type": "rule", "color": MUTED, "strokeDash": [4, 3]},
        "encoding": {
            channel: {"datum": at} if channel[-1] == "2" else {"datum": at, "type": "quantitative"}
            for channel, at in positions.items()
        },
    }

"""The colours and the look of every chart."""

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

"""Short ways to write the Vega-Lite that charts share."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

from q2_featsel.visualizers.figures.theme import MUTED, PALETTE
from q2_featsel.visualizers.parts import Spec

# An axis whose grid lines run between the rows.
BETWEEN_ROWS: Spec = {"grid": True, "tickBand": "extent"}
# An axis of counts.
WHOLE_NUMBERS: Spec = {"tickMinStep": 1, "format": ",d"}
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

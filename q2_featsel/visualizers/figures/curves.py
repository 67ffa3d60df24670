"""Figures of how a selector reached its answer, from the curves in its record."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from q2_featsel.selectors import record
from q2_featsel.visualizers.figures.charts import (
    WHOLE_NUMBERS,
    category,
    colours,
    guide,
    layer,
    quantity,
)
from q2_featsel.visualizers.figures.theme import BLUE, GREY, INK, ORANGE
from q2_featsel.visualizers.parts import Figure, Part, Table
from q2_featsel.wording import count, first_of

_OBSERVED, _PERMUTED = "Observed outcome", "Permuted outcomes"
_MOST_PLACES = 400
_MOST_PERMUTED_POINTS = 2000
_NAMED_PATHS = 8


def global_test_figure(test: record.GlobalTest) -> Figure:
    drawn = sorted(test.permuted, reverse=True)[:: 1 + len(test.permuted) // _MOST_PERMUTED_POINTS]
    rows = pd.DataFrame({"outcome": [_OBSERVED] + [_PERMUTED] * len(drawn)})
    rows["statistic"] = [test.observed, *drawn]
    name = test.statistic[:1].upper() + test.statistic[1:]
    shared = {
        "x": quantity("statistic", name),
        "y": category("outcome"),
        "color": colours("outcome", [_OBSERVED, _PERMUTED], [ORANGE, GREY], legend=None),
    }
    tick = {"type": "tick", "size": 20, "opacity": 0.9 if len(rows) < 100 else 0.4}
    layers = [
        layer({"type": "point", "size": 110}, f"datum.outcome == '{_OBSERVED}'", **shared),
        layer(tick, f"datum.outcome == '{_PERMUTED}'", **shared),
    ]
    return Figure(
        "global-test",
        "The global permutation test",
        {"height": {"step": 34}, "layer": layers},
        rows,
        f"Each line is one of {count(len(test.permuted), 'permutation')} of the outcome. Nothing "
        f"is selected unless p ≤ 0.05; here p = {test.p_value:.2g}.",
        hover={"outcome": "Outcome", "statistic": name},
    )


def frequency_figure(frequency: record.FrequencyCurve, n_selected: int) -> Figure:
    n_bootstraps, permuted = frequency.n_bootstraps, frequency.permuted
    places = min(max(2 * n_selected, 40), max(_MOST_PLACES, n_selected + 50))
    places = min(places, max(map(len, [frequency.observed, *permuted])))
    lines = [
        pd.DataFrame(
            {"outcome": _PERMUTED if permutation else _OBSERVED, "permutation": permutation}
            | {"place": np.arange(1, places + 1)}
            | {"frequency": np.pad(counts, (0, places))[:places] / n_bootstraps}
        )
        for permutation, counts in enumerate([frequency.observed, *permuted])
    ]
    step = 1 + places * len(permuted) // _MOST_PERMUTED_POINTS
    rows = pd.concat([lines[0][:: 1 + places // 1000], *(line[::step] for line in lines[1:])])

    kinds = {_OBSERVED: ORANGE} | ({_PERMUTED: GREY} if permuted else {})
    x = quantity("place", "Features, most often picked first", axis=WHOLE_NUMBERS)
    x["scale"] = {"domain": [1, max(places, 2)], "nice": False}
    y = quantity("frequency", "Share of bootstraps", axis={"format": "%"})
    shared = {"x": x, "y": y, "color": colours("outcome", list(kinds), list(kinds.values()))}
    thin = {"type": "line", "strokeWidth": 1, "opacity": 0.7}
    layers = [
        layer(thin, "datum.permutation > 0", **shared, detail={"field": "permutation"}),
        layer("line", "datum.permutation == 0", **shared),
        layer(
            {"type": "point", "size": 28 if places < 120 else 8}, "datum.permutation == 0", **shared
        ),
    ]
    caption = f"Each of {n_bootstraps:,} bootstraps made {count(frequency.picks, 'pick')}."
    if permuted:
        caption += f" The outcome and {len(permuted)} permutations of it competed for them."
    elif frequency.threshold is None:
        caption += " How often a feature was picked sets its place in the list, and nothing else."
    if (threshold := frequency.threshold) is not None:
        at = threshold / n_bootstraps
        label = {"type": "text", "x": "width", "align": "right", "dy": -8, "text": "Threshold"}
        layers += [guide(y=at), guide(label, y=at)]
        caption += f" Features picked in at least {threshold:,} of them are kept."
        if (n_below := n_selected - sum(n >= threshold for n in frequency.observed)) > 0:
            caption += f" The two-part test’s q-value adds {n_below:,} from below the line."
    return Figure(
        "frequencies",
        "Selection frequencies",
        {"layer": layers},
        rows,
        caption,
        hover={"outcome": "Outcome", "place": "Place", "frequency": "Picked in"},
        formats={"frequency": ".0%"},
    )


def _strength_axis() -> dict[str, object]:
    scale = {"type": "log", "reverse": True, "nice": False}
    return quantity("strength", "Penalty λ, falling →", scale=scale, axis={"format": "~g"})


def cv_figure(cv: record.TuningCurve) -> Figure:
    columns = ["strength", "loss", "loss_se", "n_features"]
    rows = pd.DataFrame(asdict(cv), columns=columns)
    x, y = _strength_axis(), quantity("loss", f"Held-out {cv.loss_name}", scale={"zero": False})
    band = {"type": "area", "opacity": 0.18}
    spec = {
        "transform": [
            {"calculate": "datum.loss - datum.loss_se", "as": "low"},
            {"calculate": "datum.loss + datum.loss_se", "as": "high"},
        ],
        "layer": [
            layer(band, x=x, y=y | {"field": "low"}, y2={"field": "high"}),
            layer({"type": "point", "size": 24}, x=x, y=y),
            *_chosen(cv.chosen),
        ],
    }
    return Figure(
        "cross-validation",
        "Cross-validation of the penalty",
        spec,
        rows,
        "The mean loss over the folds, with a band of one standard error. It chose the penalty, so "
        "it overstates how well the model predicts. The action evaluate measures that.",
        hover={"strength": "λ", "loss": "Loss", "loss_se": "Standard error"}
        | {"n_features": "Features"},
    )


def _chosen(strength: float | None) -> list[dict[str, object]]:
    if not strength:
        return []
    label = {"type": "text", "y": 8, "dx": -5, "align": "right", "text": "Chosen"}
    return [guide(x=strength), guide(label, x=strength)]


def paths_figure(paths: record.CoefficientPaths, labels: pd.Series, n_selected: int) -> Figure:
    """`labels` are by feature id, best first."""
    ids = [id_ for id_ in labels.index if id_ in paths.coefficients]
    if paths.classes:
        labels = labels[ids] + ", for " + pd.Series(paths.classes)[ids]
    rows = pd.concat(
        pd.DataFrame({"strength": paths.strength, "coefficient": paths.coefficients[id_]}).assign(
            id=id_, label=labels[id_], named=int(place < _NAMED_PATHS)
        )
        for place, id_ in enumerate(ids)
    )
    named = list(labels[ids[:_NAMED_PATHS]])
    shared = {"x": _strength_axis(), "y": quantity("coefficient", "Standardised coefficient")}
    others = {"type": "line", "color": GREY, "strokeWidth": 1, "opacity": 0.7}
    layers = [
        layer(others, "!datum.named", **shared, detail={"field": "id"}),
        layer("line", "datum.named", **shared, color=colours("label", named)),
        *_chosen(paths.chosen),
    ]
    caption = f"How the coefficients of {first_of(len(ids), n_selected)} grow as the penalty falls."
    if len(ids) < n_selected:
        caption += " The run records no more paths than these."
    if paths.classes:
        caption += (
            " Each class is fitted against the rest, and a feature is drawn for the class in which "
            "its coefficient is largest."
        )
    if len(ids) > _NAMED_PATHS:
        caption += f" The best {_NAMED_PATHS} are in colour."
    return Figure(
        "paths",
        "Coefficient paths",
        {"height": 320, "layer": layers, "config": {"legend": {"labelLimit": 400}}},
        rows,
        caption,
        hover={"label": "Name", "id": "Feature ID"},
    )


def rounds_parts(curves: record.Curves, labels: pd.Series) -> list[Part]:
    if not (rounds := curves.rounds):
        return []
    criterion = curves.rounds_criterion or "Criterion"
    states, model = [], dict[str, None]()
    for step in rounds:
        state = dict.fromkeys(model, "Stayed") | dict.fromkeys(step.entered, "Entered")
        state |= dict.fromkeys(step.left, "Left")
        states += [(step.round, id_, labels[id_], now) for id_, now in state.items()]
        model = {id_: None for id_, now in state.items() if now != "Left"}
    rows = pd.DataFrame(states, columns=["round", "id", "label", "state"])
    table = Table(
        "rounds",
        "What entered and left in each round",
        pd.DataFrame(
            {"Round": step.round, "Size": step.size, criterion: step.criterion}
            | {"Entered": "; ".join(labels[step.entered]), "Left": "; ".join(labels[step.left])}
            for step in rounds
        ),
        f"Size is the number of features after the round. A better model has a lower {criterion}.",
        formats={criterion: ",.2f"},
    )
    if rows.empty:
        return [table]
    drawn = rows["id"].unique()[:60]
    kinds = ["Entered", "Stayed", "Left"]
    shapes = {"domain": kinds, "range": ["triangle-right", "circle", "M-1,-1L1,1M-1,1L1,-1"]}
    position = {"x": category("round", "Round", axis={"orient": "top"}), "y": category("label")}
    spec = {
        "width": {"step": max(24, min(70, 500 // len(rounds)))},
        "layer": [
            layer(
                {"type": "point", "size": 70, "filled": False, "strokeWidth": 2},
                **position,
                color=colours("state", kinds, [BLUE, INK, ORANGE]),
                shape={"field": "state", "title": None, "scale": shapes},
            )
        ],
        "config": {"axisY": {"grid": True}, "scale": {"bandPosition": 0.5}},
    }
    caption = "Each round screens the other features given the model so far, then fits it again."
    if len(drawn) < rows["id"].nunique():
        caption += f" The first {len(drawn)} to enter are drawn."
    figure = Figure(
        "membership",
        "The model, round by round",
        spec,
        rows[rows["id"].isin(drawn)],
        caption,
        hover={"label": "Name", "id": "Feature ID", "round": "Round", "state": "State"},
    )
    return [figure, table]

"""The markers' effects with their intervals: the opening figure, and what others share with it."""

from collections.abc import Sequence

import pandas as pd

from q2_featsel.stats.effect_names import EFFECT_SIZE, column
from q2_featsel.study.record import StudyRecord
from q2_featsel.visualizers.figures.charts import BETWEEN_ROWS, category, guide, layer, quantity
from q2_featsel.visualizers.figures.theme import MUTED
from q2_featsel.visualizers.outcomes.base import Presentation, presentation_of
from q2_featsel.visualizers.parts import Figure, Spec
from q2_featsel.visualizers.signature import FEATURE_HOVER, NAMES
from q2_featsel.visualizers.text.columns import EFFECT_TITLES, PARTS, side_heading
from q2_featsel.visualizers.text.conditions import adjusted_for
from q2_featsel.wording import first_of

# With more comparisons than this, the reader picks one.
MOST_COMPARISONS_AT_ONCE = 3
ENDS = ("", "low", "high")
_ARROWS = "triangle-left", "triangle-right"
_PANEL_WIDTH, _ALL_PANELS_WIDTH = 210, 510


def effect_rows(
    features: pd.DataFrame,
    presentation: Presentation,
    keep: Sequence[str],
    prefix: str = "",
    wanted: Sequence[str] = PARTS,
) -> pd.DataFrame:
    """A row for each feature in each comparison, with the effects whose names have this prefix."""
    frames = []
    for label, comparison in presentation.comparisons().items():
        names = {
            column(effect, end): column(prefix + effect, end, label)
            for effect in wanted
            for end in ENDS
        }
        effects = features.reindex(columns=list(names.values())).set_axis(list(names), axis=1)
        named = features[list(keep)].assign(comparison=comparison)
        frames.append(pd.concat([named, effects], axis=1))
    return pd.concat(frames, ignore_index=True)


def pooled_rows(
    features: pd.DataFrame, presentation: Presentation, keep: Sequence[str]
) -> pd.DataFrame:
    """As `effect_rows`, for the cohorts' random-effects summaries, with their heterogeneity."""
    rows = effect_rows(features, presentation, keep, "pooled_")
    for effect in PARTS:
        for part in ("i2", "heterogeneity_p"):
            names = [column(effect, part, label) for label in presentation.comparisons()]
            rows[column(effect, part)] = features[names].to_numpy().ravel(order="F")
    return rows


def estimated(rows: pd.DataFrame) -> list[str]:
    """The effects that any of these rows has."""
    return [effect for effect in EFFECT_TITLES if effect in rows and rows[effect].notna().any()]


def effect_hover(rows: pd.DataFrame) -> dict[str, str]:
    return {
        column(effect, end): f"Interval {word}" if end else EFFECT_TITLES[effect]
        for effect in estimated(rows)
        for end, word in zip(ENDS, ("", "from", "to"), strict=True)
    }


def effect_axis(effect: str, all_classes: bool = False) -> Spec:
    """It names the comparison that is drawn, so that a saved figure explains itself."""
    first = "data('rows')[0]"
    compared = f"'each class versus ' + {first}.reference" if all_classes else f"{first}.comparison"
    if effect == EFFECT_SIZE:  # A correlation has no unit.
        compared = f"replace({compared}, /^per SD of /, 'with ')"
    title = {"expr": f"['{EFFECT_TITLES[effect]}', {compared}]"}
    return quantity(effect, axis={"title": title, "tickCount": 5, "grid": False, "titleLimit": 260})


def interval_panels(
    rows: pd.DataFrame,
    height: Spec,
    shared: Spec,
    point: Spec | None = None,
    all_classes: bool = False,
) -> list[Spec]:
    """A panel for each effect. `shared` encodes the rows and colours, and `point` the estimates."""
    panels: list[Spec] = []
    for effect in estimated(rows):
        width = min(_PANEL_WIDTH, _ALL_PANELS_WIDTH // len(estimated(rows)))
        own = shared | {"y": unlabelled(shared["y"])} if panels else shared
        x = effect_axis(effect, all_classes) | {"scale": {"nice": False, "padding": 8}}
        low, high = (f"datum.{column(effect, end)}" for end in ("low", "high"))
        start, end, known = x | {"field": "start"}, x | {"field": "end"}, f"isValid({low})"
        left, right = ({"type": "point", "size": 40, "shape": shape} for shape in _ARROWS)
        faint, estimate = {"type": "point", "opacity": 0.3}, own | (point or {}) | {"x": x}
        layers = [
            guide({"type": "rule", "color": MUTED}, x=0),
            # A row with no estimate in this panel still needs its place.
            layer({"type": "point", "size": 0, "x": 0}, **own),
            layer({"type": "rule", "strokeWidth": 1.6}, known, **own, x=start, x2={"field": "end"}),
            layer(left, f"{known} && datum.start > {low}", **own, x=start),
            layer(right, f"{known} && datum.end < {high}", **own, x=end),
            layer(faint, f"isValid(datum.{effect}) && !{known}", **estimate),
            layer("point", known, **estimate),
        ]
        transform = _cut_short(effect, low, high)
        panels.append({"width": width, "height": height, "transform": transform, "layer": layers})
    return panels


def _cut_short(effect: str, low: str, high: str) -> list[Spec]:
    """Each interval's `start` and `end`. One from two or three samples would squeeze the others."""
    spread = [{"op": op, "field": effect, "as": op} for op in ("min", "max")]
    least, most, known = "min(datum.min, 0)", "max(datum.max, 0)", f"isValid({low})"
    return [
        {"calculate": f"{known} ? {high} - {low} : null", "as": "width"},
        {"joinaggregate": [*spread, {"op": "q1", "field": "width", "as": "narrow"}]},
        {"calculate": f"0.4 * ({most} - {least}) + max(1, datum.narrow || 0)", "as": "room"},
        {"calculate": f"{known} ? max({low}, {least} - datum.room) : 0", "as": "start"},
        {"calculate": f"{known} ? min({high}, {most} + datum.room) : 0", "as": "end"},
    ]


def unlabelled(y: Spec) -> Spec:
    return y | {"axis": y["axis"] | {"labels": False}}


def side_by_side(panels: list[Spec]) -> Spec:
    return {"hconcat": panels, "spacing": 22, "resolve": {"scale": {"y": "shared"}}}


def feature_rows(offsets: Spec | None = None) -> tuple[Spec, Spec]:
    """The height and the encoding of a row for each feature, divided by `offsets`."""
    y = category("label", axis=BETWEEN_ROWS, scale={"type": "band", "padding": 0})
    if offsets is None:
        return {"step": 23}, {"y": y}
    offsets = offsets | {"scale": {"paddingInner": 0, "paddingOuter": 0.5}}
    return {"step": 8, "for": "offset"}, {"y": y, "yOffset": offsets}


def about_effects(record: StudyRecord) -> str:
    """For a caption: what the effects are, and what they allow for."""
    text = f"Effects are {presentation_of(record.outcome).effects_basis()}"
    if adjusted := adjusted_for(record):
        text += f", adjusted for {adjusted}"
    if record.adjusted.groups:
        return f"{text}, with 95% intervals that allow for repeated measures."
    return f"{text}, with 95% intervals."


def about_effect_size(features: pd.DataFrame) -> str:
    """For a caption. Details from before format 3 have no effect size."""
    if EFFECT_SIZE not in features:
        return ""
    return (
        "The effect size is the correlation of the outcome with the feature’s ranks, absences "
        "lowest. It runs from −1 to 1, and its sign is the direction."
    )


def about_marks(rows: pd.DataFrame) -> str:
    """For a caption: the intervals that are cut short, or missing."""
    text = "Arrows mark any interval that is cut short."
    if rows[[column(effect, "low") for effect in estimated(rows)]].isna().any(axis=None):
        text += " A dot is missing or faint where too few samples or subjects support it."
    return text


def _best_comparison(rows: pd.DataFrame) -> str | None:
    """The best marker's own class against the reference, so that its effect is in view."""
    own = rows[rows["side"] == rows["other"]].sort_values("rank")
    return next(iter(own["comparison"]), None)


def effects_figures(
    features: pd.DataFrame, record: StudyRecord, n_shown: int, weighting: str
) -> list[Figure]:
    """`weighting` is from `group_weighting`."""
    presentation, best = presentation_of(record.outcome), features.iloc[:n_shown]
    best = best.assign(side=presentation.sides(best))
    rows = effect_rows(best, presentation, [*NAMES, "side"], wanted=list(EFFECT_TITLES))
    if not estimated(rows):
        return []
    n_comparisons = len(presentation.comparisons())
    several, picks = n_comparisons > 1, n_comparisons > MOST_COMPARISONS_AT_ONCE
    height, shared = feature_rows(category("other") if several and not picks else None)
    colour = presentation.side_colours(presentation.name)
    hover = FEATURE_HOVER | {"side": side_heading(record)}
    x = quantity("prevalence", "Prevalence", scale={"domain": [0, 1]})
    x["axis"] = {"format": "%", "values": [0, 0.5, 1], "grid": False}
    prevalences, dots, shares = presentation.prevalence_panel(best, x)
    rows = rows.assign(**prevalences)
    panels = interval_panels(
        rows,
        height,
        shared | {"color": colour | {"field": "other" if several else "side"}},
        all_classes=several and not picks,
    )
    encoding = shared | {"y": unlabelled(shared["y"])}
    panels.append({"width": 110, "height": height, "encoding": encoding, "layer": dots})
    caption = [
        f"For {first_of(len(best), len(features))}, by rank.",
        about_effects(record),
        presentation.about_colours(),
        about_effect_size(best),
        "The fold change compares only the samples that have the feature, and the odds ratio is on "
        "the natural log scale. Selected features’ effects tend to be overstated.",
    ]
    if weighting:
        caption.append(f"The effects {weighting}, whereas prevalences pool all samples.")
    figure = Figure(
        "effects",
        "Effects of the strongest markers",
        side_by_side(panels),
        rows,
        " ".join(filter(None, [*caption, about_marks(rows)])),
        hover={**hover, "comparison": "Comparison", **effect_hover(rows), **shares},
        formats=dict.fromkeys(shares, ".0%"),
        pick="comparison" if picks else None,
        first_pick=_best_comparison(rows) if picks else None,
    )
    return [figure]

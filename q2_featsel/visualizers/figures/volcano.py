"""Every tested feature's effect size against its evidence."""

import numpy as np
import pandas as pd

from q2_featsel.selectors.record import Details
from q2_featsel.stats.effect_names import EFFECT_SIZE
from q2_featsel.study.taxonomy import name_features
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures import effects
from q2_featsel.visualizers.figures.charts import guide, layer, quantity
from q2_featsel.visualizers.figures.theme import GREY
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Figure
from q2_featsel.visualizers.text.columns import EFFECT_TITLES, PARTS, side_heading
from q2_featsel.wording import count

MOST_POINTS, NUMBERED = 2000, 5
FEWEST_FEATURES = 100  # however many comparisons share the points


def volcano_figures(details: Details, taxonomy: pd.Series | None) -> list[Figure]:
    presentation = presentation_of(details.run.outcome)
    n_comparisons = len(presentation.comparisons())
    if "q_value" not in details.features:
        return []
    tested = details.features[details.features["p_value"].notna()]
    n_drawn = max(MOST_POINTS // n_comparisons, FEWEST_FEATURES)
    drawn = tested.iloc[_first_then_even(len(tested), n_drawn)]
    selected = drawn["selected"] == "yes"
    drawn = drawn.assign(
        name=name_features(drawn.index, taxonomy)["label"],
        side=presentation.sides(drawn).where(selected),
    )
    kept = ["name", "rank", "side", "p_value", "q_value"]
    # Details from before format 3 have only the two parts.
    wanted = [EFFECT_SIZE] if EFFECT_SIZE in drawn else PARTS
    rows = effects.effect_rows(drawn, presentation, kept, wanted=wanted)
    if not (shown := effects.estimated(rows)):
        return []
    y = quantity("evidence", "−log₁₀ p", scale={"domainMin": 0, "padding": 12, "nice": False})
    colour = presentation.side_colours(side_heading(details.run))
    if not selected.any():
        colour["legend"] = None
    size = 26 if len(drawn) < 800 else 14
    number = {"type": "text", "align": "left", "dx": 5, "fontSize": 10}
    missed = {"type": "point", "size": size, "color": GREY, "opacity": 0.5}
    chosen = {"type": "point", "size": size, "opacity": 0.8}
    numbered = f"datum.side && datum.rank <= {NUMBERED}"
    panels = [
        {
            "width": 300 if len(shown) > 1 else 460,
            "height": 300,
            "layer": [
                guide(x=0),
                layer(missed, "!datum.side", x=x, y=y),
                layer(chosen, "datum.side", x=x, y=y, color=colour),
                layer(number, numbered, x=x, y=y, text={"field": "rank"}),
            ],
        }
        for x in map(effects.effect_axis, shown)
    ]
    several = n_comparisons > 1
    evidence = {"calculate": "-log(datum.p_value) / LN10", "as": "evidence"}
    caption = (
        f"Each dot is one of {count(len(tested), 'tested feature')}; the grey ones were not "
        "selected, and numbers are ranks. One p-value covers abundance and presence"
        f"{' in all the classes' if several else ''}. Where those two go opposite ways, a small "
        "effect can have a small p. Dots may line up at the smallest p that the permutations give."
    )
    if rows[shown].isna().any(axis=None):
        caption += " A feature is missing from a panel where that effect cannot be estimated."
    if len(drawn) < len(tested):
        caption += f" The best {len(drawn) // 2:,} are drawn, and an even sample of the rest."
    titles = {effect: EFFECT_TITLES[effect] for effect in shown}
    figure = Figure(
        "volcano",
        "Volcano plot",
        {"transform": [evidence], "hconcat": panels, "spacing": 22},
        rounded(rows[[*kept, *shown, "comparison"]], 3),
        caption,
        hover={"name": "Name", **titles, "p_value": "p", "q_value": "q"},
        pick="comparison" if several else None,
    )
    return [figure]


def _first_then_even(total: int, most: int) -> np.ndarray:
    if total <= most:
        return np.arange(total)
    return np.r_[: most // 2, np.linspace(most // 2, total - 1, most - most // 2).astype(int)]

"""How the covariates go with the outcome, and what adjusting for them does to the markers."""

import pandas as pd

from q2_featsel.selectors.record import SelectionRun
from q2_featsel.visualizers.figures import effects
from q2_featsel.visualizers.figures.charts import category, colours
from q2_featsel.visualizers.figures.theme import GREY, INK
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Figure, Section, Table
from q2_featsel.visualizers.signature import FEATURE_HOVER, NAMES
from q2_featsel.wording import first_of, listed, quoted

_MODELS = ["Before adjustment", "After adjustment"]


def covariates_section(features: pd.DataFrame, run: SelectionRun, n_shown: int) -> Section:
    ties = [_ties_table(run)] if run.covariate_ties else []
    return Section("Covariates", [*ties, *_adjustment_figures(features, run, n_shown)])


def _adjustment_figures(features: pd.DataFrame, run: SelectionRun, n_shown: int) -> list[Figure]:
    presentation, best = presentation_of(run.outcome), features.iloc[:n_shown]
    before = effects.effect_rows(best, presentation, NAMES, "unadjusted_")
    if not effects.estimated(before):
        return []
    after = effects.effect_rows(best, presentation, NAMES)
    rows = pd.concat([before.assign(model=_MODELS[0]), after.assign(model=_MODELS[1])])
    height, shared = effects.feature_rows(category("model"))
    shared["color"] = colours("model", _MODELS, [GREY, INK])
    figure = Figure(
        "adjustment",
        "Effects before and after adjustment",
        effects.side_by_side(effects.interval_panels(rows, height, shared)),
        rows,
        f"For {first_of(len(best), len(features))}. Adjustment is for "
        f"{listed(map(quoted, run.adjusted.covariates), 6)}. An effect that shrinks was partly "
        "the covariates’; an interval that widens says that the two are hard to tell apart. "
        + effects.about_marks(rows),
        hover=FEATURE_HOVER | {"model": "Model"} | effects.effect_hover(rows),
        pick="comparison" if len(presentation.comparisons()) > 1 else None,
    )
    return [figure]


def _ties_table(run: SelectionRun) -> Table:
    """A paper's first table, the most closely tied covariate first."""
    presentation, rows = presentation_of(run.outcome), []
    for tie in sorted(run.covariate_ties, key=lambda tie: -tie.association):
        headings = [presentation.tie_heading(label) for label in tie.columns]
        strength = {"Association": tie.association, "Measure": tie.measure, "p": tie.p_value}
        for place, (name, values) in enumerate(zip(tie.rows, tie.values, strict=True)):
            own = dict(zip(headings, values, strict=True))
            rows.append(
                {"Covariate": tie.name, "Level": name, **own, **({} if place else strength)}
            )
    caption = (
        f"{presentation.about_ties()} An association runs from 0, none, to 1, where the covariate "
        "and the outcome cannot be told apart."
    )
    if any(tie.p_value is None for tie in run.covariate_ties):
        caption += " There is no p where either changes within a group."
    return Table(
        "covariates",
        f"How each covariate is tied to {quoted(run.outcome.name)}",
        pd.DataFrame(rows),
        caption,
        formats={"Association": ".2f", "p": ".2g"},
    )

"""Each marker's effects cohort by cohort, and the markers that rest on one."""

from dataclasses import replace

import pandas as pd

from q2_featsel.selectors.record import Details, SelectionRun
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures import effects
from q2_featsel.visualizers.figures.charts import NUMBER_ROWS, category, colours, layer
from q2_featsel.visualizers.figures.supplement import markers_table, pooled_tables
from q2_featsel.visualizers.figures.theme import BLUE, INK, MUTED
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Figure, File, Paragraph, Part, Section
from q2_featsel.visualizers.signature import rank_ranges, with_names
from q2_featsel.wording import count, first_of, listed, quoted

# A longer list is cut to fewer lines, which leaves the page's room to its tables.
MOST_LINES, LINES_IF_CUT, LINES_AT_ONCE = 1100, 400, 32
_KINDS = ["marker", "cohort", "summary"]
_TWO_COHORTS = (
    "Two cohorts can show that a marker is peculiar to neither, but not how it varies between "
    "populations. So the random-effects intervals are very wide, and I² says little: read each "
    "cohort’s own effect."
)


def cohorts_section(details: Details, markers: pd.DataFrame, taxonomy: pd.Series | None) -> Section:
    run, by_cohort = details.run, details.cohorts
    if by_cohort is None or by_cohort.empty:
        return Section("Cohorts", [])
    # The features that would have been selected, but for resting on one cohort.
    resting = details.features["rests_on"].notna() if "rests_on" in details.features else []
    apart = with_names(details.features.loc[resting], taxonomy)
    parts: list[Part] = []
    if by_cohort["cohort"].nunique() == 2:
        parts.append(Paragraph(_TWO_COHORTS, "caution"))
    parts += [*_forest(run, by_cohort, markers, apart), *pooled_tables(markers, run)]
    parts.append(File("by-cohort", "Each marker in each cohort", by_cohort, len(by_cohort)))
    if not apart.empty:
        parts += [
            Paragraph(
                f"{count(len(apart), 'feature')} passed the selection only because of one cohort, "
                f"and {'is' if len(apart) == 1 else 'are'} not counted as markers: "
                f"{listed(apart['label'], 5)}. Such a feature may be real in that population, or "
                "come from how that cohort was sampled."
            ),
            replace(
                markers_table(apart.drop(columns="rank"), run),
                name="one-cohort",
                title="Resting on one cohort",
                folded_rows=5,
            ),
        ]
    return Section("Cohorts", parts)


def _lines(run: SelectionRun, by_cohort: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """For each marker and comparison: a heading, a line for each cohort, and their summary."""
    own = by_cohort.join(features[["label", "markers"]], on="id", how="inner")
    own["text"] = own["cohort"] + " (" + own["n_samples"].astype(str) + ")"
    keep, presentation = ["id", "label", "markers", "text"], presentation_of(run.outcome)
    summaries = effects.pooled_rows(features.assign(text="Random effects"), presentation, keep)
    headings = summaries[["id", "label", "markers", "comparison"]].assign(text=summaries["label"])
    kinds = headings, effects.effect_rows(own, presentation, keep), summaries
    lines = pd.concat(rows.assign(kind=kind) for kind, rows in zip(_KINDS, kinds, strict=True))
    return lines.sort_values("id", key=features.index.get_indexer, kind="stable")


def _forest(
    run: SelectionRun, by_cohort: pd.DataFrame, markers: pd.DataFrame, apart: pd.DataFrame
) -> list[Figure]:
    n_lines = by_cohort["cohort"].nunique() + 2
    n_comparisons = len(presentation_of(run.outcome).comparisons())
    at_once, best = max(1, LINES_AT_ONCE // n_lines), markers
    if (len(markers) + len(apart)) * n_lines * n_comparisons > MOST_LINES:
        most = max(1, LINES_IF_CUT // n_lines // n_comparisons)
        apart = apart.iloc[: most // 3]
        best = markers.iloc[: most - len(apart)]
    places = pd.Series(range(1, len(apart) + 1), apart.index)
    features = pd.concat(
        [best, apart] if len(apart) and len(best) else [best if len(best) else apart]
    )
    features["markers"] = [
        *rank_ranges(best["rank"], at_once).map("Ranks {}".format),
        *rank_ranges(places, at_once).map("Resting on one cohort, {}".format),
    ]
    if features.empty:
        return []
    rows = _lines(run, by_cohort, features)
    if not effects.estimated(rows):
        return []
    if n_comparisons > 1:
        rows["markers"] += ": " + rows["comparison"]

    # A cohort has a line under each marker, so a line's key starts with its number and its kind.
    key = "datum.place + ' ' + datum.kind + '\\t' + datum.text"
    axis = {
        "labelExpr": "substring(datum.value, indexof(datum.value, '\\t') + 1)",
        "labelFontWeight": {"expr": "test(/^\\d+ marker/, datum.value) ? 'bold' : 'normal'"},
    }
    kind = {"field": "kind", "legend": None}
    panels = effects.interval_panels(
        rows,
        {"step": 18},
        {
            "y": category("line", axis=axis, scale={"type": "band"}),
            "color": colours("kind", _KINDS, [INK, BLUE, INK], legend=None),
        },
        {
            "shape": kind | {"scale": {"domain": _KINDS[1:], "range": ["square", "diamond"]}},
            "size": kind | {"scale": {"domain": _KINDS[1:], "range": [36, 150]}},
        },
    )
    for panel, effect in zip(panels, effects.estimated(rows), strict=True):
        words = (
            f"'I² ' + format(datum.{effect}_i2, '.0%') + ', p = ' "
            f"+ format(datum.{effect}_heterogeneity_p, '.2~g')"
        )
        mark = {"type": "text", "x": "width", "dx": 6, "align": "left", "color": MUTED}
        y = panel["layer"][-1]["encoding"]["y"]
        note = layer(
            mark | {"fontSize": 11}, f"isValid(datum.{effect}_i2)", y=y, text={"field": "note"}
        )
        note["transform"].append({"calculate": words, "as": "note"})
        panel["layer"].append(note)
    numbered = [NUMBER_ROWS, {"calculate": key, "as": "line"}]
    caption = (
        f"Squares are the effects within each {quoted(run.adjusted.cohorts or '')} (samples in "
        "brackets), and diamonds their random-effects summary, with 95% intervals. I² is the share "
        "of the variation between cohorts that is beyond chance, and p tests for any. "
        + effects.about_marks(rows[rows["kind"] != _KINDS[0]])
    )
    if len(best):
        caption = f"For {first_of(len(best), len(markers))}. {caption}"
    figure = Figure(
        "forest",
        "Effects in each cohort",
        effects.side_by_side(panels) | {"transform": numbered},
        rounded(rows, 4),
        caption,
        hover={"label": "Name", "text": "Cohort", **effects.effect_hover(rows)},
        pick="markers" if rows["markers"].nunique() > 1 else None,
    )
    return [figure]

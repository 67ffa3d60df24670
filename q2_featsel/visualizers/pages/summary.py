"""The page that shows how a selection was reached."""

import numpy as np
import pandas as pd

from q2_featsel.records import to_plain
from q2_featsel.selectors.catalogue import ConfiguredSelector
from q2_featsel.selectors.record import Details, SelectionRun
from q2_featsel.visualizers.figures import curves
from q2_featsel.visualizers.figures.charts import category, colours, layer, quantity
from q2_featsel.visualizers.figures.theme import BLUE, GREY, ORANGE
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Figure, Part, Section, Table
from q2_featsel.visualizers.signature import (
    FEATURE_HOVER,
    feature_table,
    taxonomy_cautions,
    with_names,
)
from q2_featsel.visualizers.text.answer import (
    highlights,
    key_figures,
    opening_section,
    subject,
    verdict,
)
from q2_featsel.visualizers.text.columns import describes_the_table, heading
from q2_featsel.visualizers.text.conditions import conditions_section, depth_cautions
from q2_featsel.visualizers.text.methods import setting_text
from q2_featsel.visualizers.text.next_steps import next_steps_section

# How many of the features that were not selected are shown after those that were.
RUNNERS_UP = 15
MOST_NAMED_BARS = 45
_RESTING, _MISSED = "Rests on one cohort", "Not selected"


def write_summary(output_dir: str, details: Details, taxonomy: pd.Series | None) -> None:
    run, features, drawn = details.run, details.features, details.run.curves
    if (of_all := ConfiguredSelector.of_run(run).spec.score_column) in features:
        features = features.assign(score=features[of_all].fillna(features["score"]))
    chosen = features[features["selected"] == "yes"]
    runners_up = features[(features["selected"] == "no") & (features["score"] > 0)]
    shown = pd.concat([chosen, runners_up.iloc[:RUNNERS_UP]])
    in_curves = list(drawn.paths.coefficients) if drawn.paths else []
    in_curves += [id_ for step in drawn.rounds or () for id_ in step.entered + step.left]
    named = with_names(features.loc[list(dict.fromkeys([*shown.index, *in_curves]))], taxonomy)
    shown = named.loc[shown.index]

    answer = f"{verdict(run)} {highlights(run.outcome, named.loc[chosen.index])}"
    cautions = [*depth_cautions(run), *taxonomy_cautions(named, taxonomy)]
    scores: list[Part] = []
    if not shown.empty:
        scores = [_score_figure(run, shown), _score_table(run, shown)]
    penalty: list[Part] = [curves.cv_figure(drawn.cv)] if drawn.cv else []
    if drawn.paths and drawn.paths.coefficients:
        penalty.append(curves.paths_figure(drawn.paths, named["label"], run.n_selected))
    sections = [
        opening_section(answer, cautions, key_figures(run)),
        next_steps_section(run),
        Section("Scores", scores),
        Section("Against chance", chance_parts(run)),
        Section("The penalty", penalty),
        Section("Rounds", curves.rounds_parts(drawn, named["label"])),
        conditions_section(run, run.features),
        Section("Settings", [_settings_table(run)]),
    ]
    write_page(output_dir, "How the selection was reached", sections, subject(run))


def chance_parts(run: SelectionRun) -> list[Part]:
    test, frequency = run.curves.global_test, run.curves.frequency
    parts: list[Part] = [curves.global_test_figure(test)] if test else []
    if frequency and frequency.observed:
        parts.append(curves.frequency_figure(frequency, run.n_selected))
    return parts


def _score_figure(run: SelectionRun, shown: pd.DataFrame) -> Figure:
    kept = "Selected" if run.tested else "Ranked, not tested"
    resting = shown.reindex(columns=["rests_on"])["rests_on"].notna()
    states = np.select([shown["selected"] == "yes", resting], [kept, _RESTING], _MISSED)
    rows = shown[["label", *FEATURE_HOVER, "score"]].assign(
        place=range(1, len(shown) + 1), state=states
    )
    palette = {kept: BLUE, _RESTING: ORANGE, _MISSED: GREY}
    present = [state for state in palette if state in states]
    colour = colours("state", present, [palette[state] for state in present])
    if present == [kept]:
        colour["legend"] = None
    score = quantity("score", ConfiguredSelector.of_run(run).score_label)
    if len(rows) <= MOST_NAMED_BARS:
        bar = {"type": "bar", "height": {"band": 0.7}}
        spec = layer(bar, y=category("label"), x=score, color=colour) | {"height": {"step": 19}}
    else:
        x = quantity("place", "Rank", scale={"nice": False})
        spec = layer({"type": "point", "size": 24}, x=x, y=score, color=colour)
    caption = (
        "Best first, followed by the nearest misses." if kept in present[:-1] else "Best first."
    )
    caption = f"{caption} {ConfiguredSelector.of_run(run).spec.score_note}".strip()
    return Figure(
        "scores", "Score by rank", spec, rows, caption, hover=FEATURE_HOVER | {"score": "Score"}
    )


def _score_table(run: SelectionRun, shown: pd.DataFrame) -> Table:
    spec = ConfiguredSelector.of_run(run).spec
    described = {"label", "eligible", "direction", *FEATURE_HOVER}
    own = [name for name in shown if name not in described and not describes_the_table(name)]
    if spec.score_column in own:
        own.remove("score")
    headings = {name: heading(name, run) for name in own}
    notes = [f"{headings[name]} {note}." for name, note in spec.column_notes.items() if name in own]
    if "coefficient_class" in own:
        notes.append(
            "Each class is fitted against the rest. The coefficient is the feature’s largest, and "
            "a negative one speaks against its class."
        )
    numbers = shown[own].dropna(axis=1, how="all").rename(columns=headings)
    return feature_table(
        "features", "The best features", shown, numbers, " ".join(notes), n_rows=len(shown)
    )


def _settings_table(run: SelectionRun) -> Table:
    given = run.settings
    used = given | to_plain(run.resolved) | {"outcome": run.outcome.kind}
    rows = [
        (name, setting_text(given.get(name)), setting_text(value))
        for name, value in used.items()
        if value is not None
    ]
    data = pd.DataFrame(rows, columns=["Setting", "Given", "Used"])
    caption = "Where the two differ, the method or the data decided."
    return Table("settings", f"Settings of {run.action}", data, caption, folded_rows=len(rows))

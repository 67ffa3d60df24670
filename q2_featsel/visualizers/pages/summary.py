"""The page that shows how a selection was reached."""

import pandas as pd

from q2_featsel.visualizers.figures import curves
from q2_featsel.visualizers.figures.charts import BLUE, GREY, category, colours, layer, quantity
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
from q2_featsel.visualizers.text.conditions import Run, conditions_section, depth_cautions

# How many of the features that were not selected are shown after those that were.
RUNNERS_UP = 15
MOST_NAMED_BARS = 45
# Columns that hold the score of the features that were not selected, too.
_SCORES_OF_ALL = ["frequency", "impurity_decrease", "effect_size"]
_HEADINGS = {
    "selected": "Selected",
    "score": "Score",
    "frequency": "Frequency",
    "p_value": "p",
    "q_value": "q",
    "higher_in": "Highest in",
}
_SCORES = {
    "mutual-info": "Criterion’s score when picked",
    "npfs": "Share of bootstraps that picked it",
    "stability": "Share of bootstraps that picked it",
    "lasso": "Absolute standardised coefficient",
    "isis": "Absolute standardised coefficient",
    "random-forest": "Share of the decrease in impurity",
    "lefse": "LDA effect size (log₁₀)",
}


def write_summary(
    output_dir: str, run: Run, features: pd.DataFrame, taxonomy: pd.Series | None
) -> None:
    """`run` and `features` are the two halves of a selection's details."""
    for column in features.columns.intersection(_SCORES_OF_ALL):
        features = features.assign(score=features[column].fillna(features["score"]))
    chosen = features[features["selected"] == "yes"]
    runners_up = features[(features["selected"] == "no") & (features["score"] > 0)]
    shown = pd.concat([chosen, runners_up.iloc[:RUNNERS_UP]])
    drawn = run["curves"]
    in_curves = list(drawn.get("paths", {}).get("coefficients", ()))
    in_curves += [id_ for step in drawn.get("rounds", ()) for id_ in step["entered"] + step["left"]]
    named = with_names(features.loc[list(dict.fromkeys([*shown.index, *in_curves]))], taxonomy)
    shown = named.loc[shown.index]

    answer = f"{verdict(run)} {highlights(run, named.loc[chosen.index])}"
    cautions = [*depth_cautions(run), *taxonomy_cautions(named, taxonomy)]
    scores: list[Part] = [] if shown.empty else [_score_figure(run, shown), _score_table(shown)]
    sections = [
        opening_section(answer, cautions, key_figures(run)),
        Section("Scores", scores),
        Section("Against chance", chance_parts(run)),
        Section("The penalty", _penalty_parts(run, named["label"])),
        Section("Rounds", curves.rounds_parts(run, named["label"])),
        conditions_section(run),
        Section("Settings", [_settings_table(run)]),
    ]
    write_page(output_dir, "How the selection was reached", sections, subject(run))


def chance_parts(run: Run) -> list[Part]:
    parts: list[Part] = []
    if (frequency := run["curves"].get("frequency")) and frequency["real"]:
        parts.append(curves.frequency_figure(frequency, run["n_selected"]))
    if gate := run["curves"].get("gate"):
        parts.append(curves.gate_figure(gate))
    return parts


def _penalty_parts(run: Run, labels: pd.Series) -> list[Part]:
    cv, paths = run["curves"].get("cv", {}), run["curves"].get("paths", {})
    parts: list[Part] = [curves.cv_figure(cv)] if cv else []
    if paths.get("coefficients"):
        parts.append(curves.paths_figure(paths, labels, run["resolved"].get("strength")))
    return parts


def _score_figure(run: Run, shown: pd.DataFrame) -> Figure:
    states = ["Selected" if run["tested"] else "Ranked, not tested", "Not selected"]
    rows = shown[["label", *FEATURE_HOVER, "score"]].assign(
        place=range(1, len(shown) + 1), state=[states[flag == "no"] for flag in shown["selected"]]
    )
    present = [state for state in states if state in set(rows["state"])]
    colour = colours("state", present, [BLUE, GREY] if present[0] == states[0] else [GREY])
    if present == states[:1]:
        colour["legend"] = None
    score = quantity("score", _SCORES.get(run["action"], "Score"))
    if run["action"] == "lasso" and run["settings"]["n_features"]:
        score["title"] = "Penalty strength λ at which it entered"
    if len(rows) <= MOST_NAMED_BARS:
        bar = {"type": "bar", "height": {"band": 0.7}}
        spec = layer(bar, y=category("label"), x=score, color=colour) | {"height": {"step": 19}}
    else:
        x = quantity("place", "Rank", scale={"nice": False})
        spec = layer({"type": "point", "size": 24}, x=x, y=score, color=colour)
    caption = "Best first" + ", followed by the nearest misses" * (present == states) + "."
    if run["action"] == "mutual-info":
        caption += " Each score depends on the picks before it, so scores need not fall with rank."
    return Figure(
        "scores", "Score by rank", spec, rows, caption, hover=FEATURE_HOVER | {"score": "Score"}
    )


def _score_table(shown: pd.DataFrame) -> Table:
    hidden = {"label", "eligible", "mean", "sd", *FEATURE_HOVER}
    columns = [
        name for name in shown if name not in hidden and not name.startswith(("mean:", "sd:"))
    ]
    if set(_SCORES_OF_ALL) & set(columns):
        columns.remove("score")
    if "higher_in" in columns:
        columns.remove("direction")
    headings = {name: _HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in columns}
    caption = ""
    if "effect_size" in columns:
        caption = "p is from the Kruskal–Wallis test, and is not corrected for multiple testing."
    elif "p_value" in columns:
        caption = "p only tests whether a feature is picked more often than a random one. "
    if "q_value" in columns:
        caption += "q is the estimated false discovery rate, from the shuffled outcomes."
    numbers = shown[columns].rename(columns=headings)
    return feature_table(
        "features", "The best features", shown, numbers, caption, formats={"Frequency": ".2f"}
    )


def _settings_table(run: Run) -> Table:
    def text(value: object) -> str:
        if isinstance(value, list):
            return ", ".join(map(str, value))
        return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

    given, resolved = run["settings"], run["resolved"] | {"outcome": run["outcome"]["kind"]}
    rows = [
        (name, text(given.get(name)), text(resolved.get(name, given.get(name))))
        for name in given | resolved
        if resolved.get(name, given.get(name)) is not None
    ]
    data = pd.DataFrame(rows, columns=["Setting", "Given", "Used"])
    caption = "Where the two differ, the method or the data decided."
    return Table("settings", f"Settings of {run['action']}", data, caption, folded_rows=len(rows))

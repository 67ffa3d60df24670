"""How well the chosen signature predicts, beside its baselines. The report shows this too."""

import pandas as pd

from q2_featsel.evaluation.names import ALL_FEATURES, COVARIATES, SHUFFLED, WITH_COVARIATES
from q2_featsel.evaluation.scores import Scores
from q2_featsel.visualizers.figures.charts import category, guide, layer, quantity
from q2_featsel.visualizers.figures.clinical import clinical_parts
from q2_featsel.visualizers.figures.fit import FITS, by_model
from q2_featsel.visualizers.figures.transfer import cohort_parts
from q2_featsel.visualizers.parts import Figure, Notes, Paragraph, Part, Section
from q2_featsel.visualizers.text.performance import (
    added_value_sentence,
    cautions,
    estimate_sentence,
    metric_of,
    number,
    scoring_sentence,
)
from q2_featsel.wording import count


def signature_section(scores: Scores, has_signature: bool = True) -> Section:
    """For a page about one selector at one size, which may have selected nothing."""
    parts: list[Part] = [Paragraph(text, "caution") for text in cautions(scores)]
    sentences = [estimate_sentence(scores), added_value_sentence(scores)]
    if not has_signature:
        sentences = ["There is no signature to score."]
    parts.append(Paragraph(" ".join(filter(None, [*sentences, _stability_sentence(scores)]))))
    parts += estimate_parts(scores, has_signature)
    return Section("Performance", [*parts, Notes(scores.record.fold_notes)])


def estimate_parts(scores: Scores, has_signature: bool = True) -> list[Part]:
    if scores.headline is None:
        return []
    if not (has_signature and scores.selected_anything):
        baselines = scores.estimates[scores.estimates["model"].isin([ALL_FEATURES, COVARIATES])]
        return [_estimates_figure(scores, baselines, "The baselines")] if len(baselines) else []
    estimates = _estimates_figure(scores, scores.estimates, "The signature beside its baselines")
    fit = FITS[scores.record.metric].figure(scores)
    return [estimates, *cohort_parts(scores), fit, *clinical_parts(scores)]


def _stability_sentence(scores: Scores) -> str:
    own = scores.stability.iloc[0]
    if len(scores.stability) > 1 or not own["n_selected"]:
        return ""
    text = (
        f"The selection was repeated in every fold, and kept {own['n_selected']:,.1f} features on "
        "average"
    )
    if pd.notna(own["stability"]):
        index = number(own["stability"])
        text += f", with a stability of {index} (1 is the same set each time, 0 is chance)"
    if own["n_empty_folds"]:
        text += f". {count(own['n_empty_folds'], 'fold')} selected nothing, and scored as chance"
    return f"{text}."


def _estimates_figure(scores: Scores, estimates: pd.DataFrame, heading: str) -> Figure:
    rows, colour = by_model(estimates)
    metric, y, colour = metric_of(scores).label, category("model"), colour | {"legend": None}
    title = f"Held-out {metric}"
    lowest = min(rows["low"].min(), metric_of(scores).chance - 0.1)
    x = quantity(
        "score", title, scale={"domain": [max(lowest, -1), 1], "clamp": True, "zero": False}
    )
    bar = {"type": "rule", "strokeWidth": 2}
    layers = [
        guide(x=metric_of(scores).chance),
        layer(bar, x=x | {"field": "low"}, x2={"field": "high"}, y=y, color=colour),
        layer({"type": "point", "size": 110}, x=x, y=y, color=colour),
        layer({"type": "text", "dy": -13}, x=x, y=y, text=quantity("score", format=".2f")),
    ]
    caption = f"Bars are 95% intervals, and the dashed line is chance. {scoring_sentence(scores)}"
    if WITH_COVARIATES in set(estimates["model"]):
        plain = metric_of(scores).unadjusted
        caption += f" The two models that include covariates {plain}: compare them with each other."
    if SHUFFLED in set(estimates["protocol"]):
        caption += " Permuted labels go through selection and fitting, permuted anew for each fold."
    return Figure(
        "performance-estimates",
        heading,
        {"height": {"step": 40}, "layer": layers},
        rows,
        caption,
        hover={"model": "Model", "score": metric, "low": "From", "high": "To"}
        | {"includes": "Credited to"},
        formats=dict.fromkeys(("score", "low", "high"), ".3f"),
    )

"""How well the chosen signature predicts, beside its baselines. The report shows this too."""

import pandas as pd

from q2_featsel.evaluation.scores import (
    ALL_FEATURES,
    COVARIATES,
    SHUFFLED,
    WITH_COVARIATES,
    Scores,
)
from q2_featsel.visualizers.figures.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    category,
    colours,
    guide,
    layer,
    quantity,
)
from q2_featsel.visualizers.figures.clinical import clinical_parts
from q2_featsel.visualizers.figures.transfer import cohort_parts
from q2_featsel.visualizers.parts import Figure, Notes, Paragraph, Part, Section, Spec
from q2_featsel.visualizers.text.performance import (
    PROTOCOL_LABELS,
    added_value_sentence,
    cautions,
    chance,
    estimate_sentence,
    metric_name,
    model_label,
    number,
    scoring_sentence,
)
from q2_featsel.wording import count, quoted

_COLOURS = {
    "Signature": ORANGE,
    "All features": BLUE,
    "Covariates alone": GREEN,
    "Signature + covariates": PALETTE[3],
    "Permuted labels": GREY,
    "Signature, test table": PALETTE[8],
    "All features, test table": PALETTE[5],
}


def signature_section(scores: Scores, has_signature: bool = True) -> Section:
    """For a page about one selector at one size, which may have selected nothing."""
    parts: list[Part] = [Paragraph(text, "caution") for text in cautions(scores)]
    sentences = [estimate_sentence(scores), added_value_sentence(scores)]
    if not has_signature:
        sentences = ["There is no signature to score."]
    parts += [Paragraph(" ".join(filter(None, [*sentences, _stability_sentence(scores)])))]
    parts += estimate_parts(scores, has_signature)
    return Section("Performance", [*parts, Notes(scores.record.fold_notes)])


def estimate_parts(scores: Scores, has_signature: bool = True) -> list[Part]:
    if scores.headline is None:
        return []
    if not (has_signature and scores.selected_anything):
        baselines = scores.estimates[scores.estimates["model"].isin([ALL_FEATURES, COVARIATES])]
        return [_estimates_figure(scores, baselines, "The baselines")] if len(baselines) else []
    estimates = _estimates_figure(scores, scores.estimates, "The signature beside its baselines")
    return [estimates, *cohort_parts(scores), fit_figure(scores), *clinical_parts(scores)]


def fit_figure(scores: Scores) -> Figure:
    return _roc_figure(scores) if scores.record.metric == "auc" else _predictions_figure(scores)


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


def _labelled(rows: pd.DataFrame) -> tuple[pd.DataFrame, Spec]:
    labels = [model_label(*names) for names in zip(rows["protocol"], rows["model"], strict=True)]
    names = list(dict.fromkeys(labels))
    colour = colours("model", names, [_COLOURS[name] for name in names])
    return rows.assign(model=labels).drop(columns="protocol"), colour


def _estimates_figure(scores: Scores, estimates: pd.DataFrame, heading: str) -> Figure:
    rows, colour = _labelled(estimates)
    metric, y, colour = metric_name(scores), category("model"), colour | {"legend": None}
    title = f"Held-out {metric}"
    lowest = min(rows["low"].min(), chance(scores) - 0.1)
    x = quantity(
        "score", title, scale={"domain": [max(lowest, -1), 1], "clamp": True, "zero": False}
    )
    bar = {"type": "rule", "strokeWidth": 2}
    layers = [
        guide(x=chance(scores)),
        layer(bar, x=x | {"field": "low"}, x2={"field": "high"}, y=y, color=colour),
        layer({"type": "point", "size": 110}, x=x, y=y, color=colour),
        layer({"type": "text", "dy": -13}, x=x, y=y, text=quantity("score", format=".2f")),
    ]
    caption = f"Bars are 95% intervals, and the dashed line is chance. {scoring_sentence(scores)}"
    if WITH_COVARIATES in set(estimates["model"]):
        plain = "compare all samples" if metric == "AUC" else "are measured against the mean"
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


def _roc_figure(scores: Scores) -> Figure:
    rows, colour = _labelled(scores.roc.rename(columns={"class": "positive"}))
    rows["point"] = rows.groupby(["model", "positive"]).cumcount()
    classes, rate = scores.record.outcome.classes, {"scale": {"domain": [0, 1]}}
    x, y = (
        quantity("fpr", "False positive rate", **rate),
        quantity("tpr", "True positive rate", **rate),
    )
    shared = {"x": x, "y": y, "color": colour, "order": quantity("point")}
    curves = [
        layer({"type": "line", "strokeWidth": 1.5}, "datum.model != 'Signature'", **shared),
        layer({"type": "line", "strokeWidth": 2.5}, "datum.model == 'Signature'", **shared),
    ]
    diagonal = guide(x=0, y=0, x2=1, y2=1)
    positive = f"Positive is {quoted(classes[1])}." if len(classes) == 2 else "Pick the class."
    return Figure(
        "performance-roc",
        "ROC curves",
        {"width": 340, "height": 340, "layer": [diagonal, *curves]},
        rows,
        f"Each is the mean of the held-out folds’ curves. {positive}",
        hover={"model": "Model", "fpr": "False positives", "tpr": "True positives"},
        pick="positive" if len(classes) > 2 else None,
    )


def _predictions_figure(scores: Scores) -> Figure:
    first = scores.predictions[scores.predictions["repeat"] == 1]
    rows = first[["id", "observed", "predicted"]].assign(
        samples=first["protocol"].map(PROTOCOL_LABELS)
    )
    values, name = rows[["observed", "predicted"]].to_numpy(), scores.record.outcome.name
    low, high = float(values.min()), float(values.max())
    scale, names = {"domain": [low, high], "zero": False, "nice": True}, rows["samples"].unique()
    points = layer(
        {"type": "point", "opacity": 0.7, "size": 45 if len(rows) < 500 else 15},
        x=quantity("observed", f"Observed {name}", scale=scale),
        y=quantity("predicted", f"Predicted {name}", scale=scale),
        color=colours(
            "samples", names, [ORANGE, BLUE], **({} if len(names) > 1 else {"legend": None})
        ),
    )
    sources = ", from the signature and the covariates" if scores.record.adjusted_for else ""
    return Figure(
        "performance-predictions",
        "Held-out predictions",
        {"width": 300, "height": 300, "layer": [guide(x=low, y=low, x2=high, y2=high), points]},
        rows,
        f"Each sample as predicted when its fold was held out{sources}.",
        hover={"id": "Sample", "observed": "Observed", "predicted": "Predicted"},
    )

"""What the held-out probabilities are worth: calibration, precision, sensitivity and confusion."""

import pandas as pd

from q2_featsel.evaluation import names
from q2_featsel.evaluation.scores import Scores
from q2_featsel.visualizers.figures.charts import category, colours, guide, layer, quantity
from q2_featsel.visualizers.figures.theme import BLUE, INK, ORANGE
from q2_featsel.visualizers.parts import Figure, Part, Spec, Table
from q2_featsel.visualizers.text.performance import PROTOCOL_LABELS, metric_of
from q2_featsel.wording import quoted

_SIDE = {"width": 300, "height": 300}
_UNIT = {"scale": {"domain": [0, 1]}}


def clinical_parts(scores: Scores) -> list[Part]:
    parts: list[Part] = [_measures_table(scores)] if len(scores.measures) else []
    if len(scores.calibration):
        parts += [_calibration_figure(scores), _precision_figure(scores)]
    if len(scores.confusion) and class_menu(scores):
        parts.append(_confusion_figure(scores))
    return parts


def _measures_table(scores: Scores) -> Table:
    labels = {
        names.ADDED_VALUE: f"{metric_of(scores).label} that the features add to the covariates",
        names.SENSITIVITY: "Sensitivity at the threshold for 90% specificity",
        names.SPECIFICITY: "Specificity that this threshold reached",
        names.AVERAGE_PRECISION: "Average precision",
        names.BRIER: "Brier score (0 is perfect)",
        names.BRIER_OF_BASE_RATE: "Brier score of the base rate alone",
        names.CALIBRATION_SLOPE: "Calibration slope (1 is ideal)",
    }
    rows = scores.measures.sort_values(
        "measure", key=lambda m: m.map(list(labels).index), kind="stable"
    )
    headings = {"measure": "Measure"}
    headings |= {"class": "Class"} if class_menu(scores) else {}
    headings |= {"protocol": "Samples"} if rows["protocol"].nunique() > 1 else {}
    numbers = {"score": "Estimate", "low": "From", "high": "To"}
    rows = rows.assign(
        measure=rows["measure"].map(labels), protocol=rows["protocol"].map(PROTOCOL_LABELS)
    )
    caption = "From held-out predictions only, with 95% intervals."
    if len(scores.calibration):
        caption += " The calibration and any threshold were learnt from training samples alone."
        if scores.record.adjusted_for:
            caption += " The probabilities use the covariates too."
    return Table(
        "performance-measures",
        "Measures of the predictions",
        rows[[*headings, *numbers]].rename(columns=headings | numbers),
        caption,
        dict.fromkeys(numbers.values(), ".3f"),
    )


def by_samples(rows: pd.DataFrame) -> tuple[pd.DataFrame, Spec]:
    """The rows with their protocols' labels, as `samples`, and the colour of those."""
    rows = rows.assign(samples=rows["protocol"].map(PROTOCOL_LABELS)).drop(columns="protocol")
    kinds = rows["samples"].unique()
    legend = {} if len(kinds) > 1 else {"legend": None}
    return rows, colours("samples", kinds, [ORANGE, BLUE], **legend)


def class_menu(scores: Scores) -> str | None:
    """With several classes, the reader picks the one that counts as positive."""
    return "positive" if len(scores.record.outcome.classes) > 2 else None


def _positive(scores: Scores) -> str:
    return "the class" if class_menu(scores) else quoted(scores.record.outcome.classes[1])


def _calibration_figure(scores: Scores) -> Figure:
    rows, colour = by_samples(scores.calibration.rename(columns={"class": "positive"}))
    x = quantity("predicted", "Predicted probability", **_UNIT)
    y = quantity("observed_share", "Observed share", **_UNIT)
    layers = [
        guide(x=0, y=0, x2=1, y2=1),
        layer("rule", x=x, y=y | {"field": "low"}, y2={"field": "high"}, color=colour),
        layer({"type": "point", "size": 60}, x=x, y=y, color=colour),
    ]
    return Figure(
        "performance-calibration",
        "Calibration",
        {**_SIDE, "layer": layers},
        rows,
        f"Held-out samples in bins of equal size, by their probability of {_positive(scores)}. "
        "Well calibrated bins lie on the diagonal; the lines are 95% intervals.",
        hover={"predicted": "Predicted", "observed_share": "Observed", "n": "Samples or groups"},
        formats=dict.fromkeys(("predicted", "observed_share"), ".2f"),
        pick=class_menu(scores),
    )


def _precision_figure(scores: Scores) -> Figure:
    rows, colour = by_samples(scores.precision_recall.rename(columns={"class": "positive"}))
    x, y = quantity("recall", "Recall", **_UNIT), quantity("precision", "Precision", **_UNIT)
    chance = {"type": "line", "strokeDash": [4, 3], "strokeWidth": 1}
    layers = [
        layer(chance, x=x, y=y | {"field": "prevalence"}, color=colour),
        layer({"type": "line", "interpolate": "step-before"}, x=x, y=y, color=colour),
    ]
    return Figure(
        "performance-precision",
        "Precision and recall",
        {**_SIDE, "layer": layers},
        rows,
        f"For {_positive(scores)}, from all held-out probabilities. The dashed line is its share "
        "of the samples, which is the precision of guessing.",
        hover={"recall": "Recall", "precision": "Precision"},
        pick=class_menu(scores),
    )


def _confusion_figure(scores: Scores) -> Figure:
    rows = scores.confusion.rename(columns={"class": "true_class"})
    rows = rows.assign(samples=rows["protocol"].map(PROTOCOL_LABELS), n=rows["n"].round(1))
    spec = matrix(
        category("predicted_class", "Predicted class"),
        category("true_class", "True class"),
        quantity("share", scale={"domain": [0, 1]}, legend=None),
        quantity("n", format=",~f"),
        dark="datum.share > 0.6",
    )
    return Figure(
        "performance-confusion",
        "Confusion matrix",
        spec,
        rows.drop(columns="protocol"),
        "Held-out samples by their likeliest class, shaded by their share of the true class.",
        hover={"true_class": "True", "predicted_class": "Predicted", "n": "Samples"}
        | {"share": "Share"},
        formats={"share": ".0%"},
        pick="samples" if (rows["protocol"] != names.NESTED).any() else None,
    )


def matrix(x: Spec, y: Spec, shade: Spec, text: Spec, dark: str) -> Spec:
    """Shaded cells with their numbers, which are white where the expression `dark` holds."""
    x = x | {"axis": {"labelAngle": -35, "labelLimit": 170, "domain": False, "ticks": False}}
    ink = {"condition": {"test": dark, "value": "white"}, "value": INK}
    cells = {"type": "rect", "stroke": "white", "strokeWidth": 2}
    return {
        "width": {"step": 56},
        "height": {"step": 32},
        "layer": [
            layer(cells, x=x, y=y, color=shade),
            layer("text", x=x, y=y, text=text, color=ink),
        ],
    }

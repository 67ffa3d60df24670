"""The page of `predict`: each sample's prediction and, with the true outcome, their scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from q2_featsel.evaluation.scores import EXTERNAL, SIGNATURE, Scores
from q2_featsel.model.prediction_table import NO_CAUTION, PROBABILITY, column_names
from q2_featsel.model.signature import SignatureModel
from q2_featsel.types.predictions import Predicted
from q2_featsel.visualizers.figures.charts import colours, guide, layer, quantity
from q2_featsel.visualizers.figures.clinical import clinical_parts
from q2_featsel.visualizers.figures.model import named_features
from q2_featsel.visualizers.figures.performance import fit_figure
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Facts, Figure, Notes, Paragraph, Part, Section, Table
from q2_featsel.visualizers.signature import feature_table
from q2_featsel.visualizers.text.answer import opening_section
from q2_featsel.visualizers.text.model import model_facts
from q2_featsel.visualizers.text.performance import (
    added_value_sentence,
    chance,
    metric_name,
    number,
    with_interval,
)
from q2_featsel.visualizers.text.predictions import cautions, predictions_sentence
from q2_featsel.wording import count, quoted

# The artifact has every sample; a page stays small.
MOST_SAMPLES_SHOWN = 2_000
_N_BINS = 20


def write_predictions(
    output_dir: str,
    model: SignatureModel,
    predicted: Predicted,
    scores: Scores | None,
    taxonomy: pd.Series | None,
) -> None:
    samples, answer = predicted.samples, predictions_sentence(model, predicted)
    known = samples.dropna(subset="prediction")
    tiles = {"samples predicted": f"{len(known):,}"}
    if len(known):
        tiles["median coverage"] = f"{known['coverage'].median():.0%}"
    observed, performance = None, []
    if scores is not None:
        answer, performance = f"{answer} {_score_sentence(scores)}", _performance_parts(scores)
        if not model.quantiles:
            observed = scores.predictions.set_index("id")["observed"]
        if (estimate := scores.estimate(protocol=EXTERNAL)) is not None:
            tiles[f"{metric_name(scores)} in these samples"] = number(estimate["score"])
    spread = [_histogram(model, known, observed)] if len(known) > 1 else []
    sections = [
        opening_section(answer, cautions(model, predicted), tiles),
        Section("Predictions", [*spread, _samples_table(model, samples, observed)]),
        Section("Performance", performance),
        Section("The model", [Facts(model_facts(model)), *_absent(model, predicted, taxonomy)]),
    ]
    subtitle = f"{quoted(model.outcome.name)} · {count(len(samples), 'sample')}"
    write_page(output_dir, "Predictions", sections, subtitle)


def _score_sentence(scores: Scores) -> str:
    run, estimate = scores.record, scores.estimate(protocol=EXTERNAL)
    if estimate is None or run.samples.used < 2:
        needed = "two classes" if run.outcome.classes else "two samples"
        return f"There is no {metric_name(scores)}, which needs the true outcome of {needed}."
    text = (
        f"Against {quoted(run.outcome.name)} in {count(run.samples.used, 'sample')}, the "
        f"{metric_name(scores)} is {with_interval(estimate)}, where chance is {chance(scores):g}."
    )
    return f"{text} {added_value_sentence(scores, EXTERNAL)}".rstrip()


def _performance_parts(scores: Scores) -> list[Part]:
    run, classes = scores.record, scores.record.outcome.classes
    units = quoted(run.adjusted.groups) if run.adjusted.groups else "sample"
    remarks = [
        "These scores overstate if the model was trained on any of these samples or their "
        f"subjects, which it cannot tell. The intervals take each {units} as independent."
    ]
    if not classes:
        remarks.append("R² is the share of the training mean’s squared error that is removed.")
    parts: list[Part] = [Paragraph(" ".join(remarks), "aside")]
    if not classes or len(scores.roc):
        points = scores.predictions.iloc[:: 1 + run.samples.used // MOST_SAMPLES_SHOWN]
        curve = scores.roc[scores.roc["model"] == SIGNATURE]
        figure = fit_figure(replace(scores, roc=curve, predictions=points))
        caption = f"Positive is {quoted(classes[1])}." if len(classes) == 2 else "Pick the class."
        if not classes:
            ranks = ", as ranks among the training samples" if run.outcome.kind == "ranks" else ""
            caption = f"{count(len(points), 'sample')}{ranks}."
        title = "ROC curve" if classes else "Predicted against observed"
        parts.append(replace(figure, title=title, caption=caption))
    unscored = [f"Not scored. {sentence}" for sentence in run.samples.left_out_sentences()]
    return [*parts, *clinical_parts(scores), Notes(unscored)]


def _histogram(model: SignatureModel, known: pd.DataFrame, observed: pd.Series | None) -> Figure:
    classes, span, title = model.outcome.classes, None, f"Predicted {model.outcome.name}"
    values, groups, caption = known["prediction"], pd.Series("All samples", known.index), ""
    if classes:
        probabilities, span = known[column_names(model, PROBABILITY)], (0, 1)
        values, title = probabilities.max(axis=1), "Probability of the likeliest class"
        groups, caption = known["prediction"], "Coloured by the likeliest class."
        if observed is not None:
            groups = observed.reindex(known.index).fillna("Not known")
            caption = "Coloured by the true class."
    if len(classes) == 2:
        values, title = probabilities.iloc[:, 1], f"Probability of {classes[1]}"
    edges = np.histogram_bin_edges(values, _N_BINS, span)
    names = list(dict.fromkeys([*classes, *groups]))
    counts = np.array([np.histogram(values[groups == name], edges)[0] for name in names])
    rows = pd.DataFrame(
        {"group": np.repeat(names, _N_BINS), "n": counts.ravel(), "top": counts.cumsum(0).ravel()}
        | {"low": np.tile(edges[:-1], len(names)), "high": np.tile(edges[1:], len(names))}
    )
    rows = rows[rows["n"] > 0].assign(bottom=lambda part: part["top"] - part["n"])
    bars = layer(
        {"type": "rect", "stroke": "white", "strokeWidth": 1},
        x=quantity("low", title, scale={"domain": edges[[0, -1]], "zero": False}),
        x2={"field": "high"},
        y=quantity("bottom", "Samples", axis={"tickMinStep": 1}),
        y2={"field": "top"},
        color=colours("group", names) | ({} if classes else {"legend": None}),
    )
    layers = [bars]
    if model.threshold is not None:
        layers.append(guide(x=model.threshold))
        caption += " The dashed line is the threshold for 90% specificity, chosen in training."
    return Figure(
        "predictions-spread",
        "How the predictions are spread",
        {"height": 220, "layer": layers},
        rows,
        caption,
        hover={"group": "Samples", "low": "From", "high": "To", "n": "Number"},
        formats={"low": ".3~r", "high": ".3~r"},
    )


def _samples_table(
    model: SignatureModel, samples: pd.DataFrame, observed: pd.Series | None
) -> Table:
    rows = samples.sort_values("caution", key=lambda text: text == NO_CAUTION, kind="stable")
    rows = rows.iloc[:MOST_SAMPLES_SHOWN].rename_axis("id").reset_index()
    # These come first, because many classes push the last columns out of sight.
    first = ["id", "prediction", "coverage", "caution"]
    rows = rows[[*first, *rows.columns.drop(first)]]
    if observed is not None:
        rows.insert(1, "observed", rows["id"].map(observed))
    numbers = rows.select_dtypes(float).columns
    formats = dict.fromkeys(numbers, ".3f" if model.outcome.classes else ".4~r")
    caption = (
        "Coverage is the share of the model’s weight on features that the sample has. Samples with "
        "a caution come first."
    )
    if model.outcome.classes:
        caption += " Probabilities hold where the classes are as common as they were in training."
    if len(rows) < len(samples):
        caption += f" These are {len(rows):,} of {len(samples):,}; the artifact has them all."
    return Table("predictions", "Samples", rows, caption, formats | {"coverage": ".0%"})


def _absent(model: SignatureModel, predicted: Predicted, taxonomy: pd.Series | None) -> list[Part]:
    if not predicted.run.absent_features:
        return []
    features = named_features(model, taxonomy).loc[predicted.run.absent_features]
    shares = features[["importance"]].set_axis(["Share of the model"], axis=1)
    title, formats = "Features that the table lacks", {"Share of the model": ".1%"}
    return [feature_table("absent-features", title, features, shares, formats=formats)]

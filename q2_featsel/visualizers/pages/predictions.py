"""The page of `predict`: each sample's prediction and, with the true outcome, their scores."""

import pandas as pd

from q2_featsel.errors import quote_some
from q2_featsel.evaluation.names import EXTERNAL
from q2_featsel.evaluation.scores import Scores
from q2_featsel.evaluation.spread import Histogram, Spread
from q2_featsel.model.new_samples import NO_CAUTION
from q2_featsel.model.reference import is_among
from q2_featsel.model.signature import SignatureModel
from q2_featsel.types.predictions import Predicted
from q2_featsel.visualizers.figures.charts import colours, guide, layer, quantity
from q2_featsel.visualizers.figures.clinical import clinical_parts
from q2_featsel.visualizers.figures.fit import FITS, MOST_SAMPLES_SHOWN
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.pages.training import named_features
from q2_featsel.visualizers.parts import Facts, Figure, Notes, Paragraph, Part, Section, Table
from q2_featsel.visualizers.signature import feature_table
from q2_featsel.visualizers.text.answer import opening_section
from q2_featsel.visualizers.text.families import family_text
from q2_featsel.visualizers.text.model import model_facts
from q2_featsel.visualizers.text.performance import (
    added_value_sentence,
    metric_of,
    number,
    with_interval,
)
from q2_featsel.wording import count, quoted


def write_predictions(
    output_dir: str,
    model: SignatureModel,
    predicted: Predicted,
    spread: Spread,
    scores: Scores | None,
    taxonomy: pd.Series | None,
) -> None:
    samples, text = predicted.samples, family_text(model)
    known = samples.dropna(subset="prediction")
    answer, tiles = "No sample could be predicted.", {"samples predicted": f"{len(known):,}"}
    if len(known):
        answer = text.predictions_sentence(known)
        tiles["median coverage"] = f"{spread.median_coverage:.0%}"
    observed, performance = None, []
    if scores is not None:
        answer += f" {_score_sentence(scores)}"
        performance = _performance_parts(scores, text.scored_as)
        if not text.scored_as:
            observed = scores.predictions.set_index("id")["observed"]
        if (estimate := scores.estimate(protocol=EXTERNAL)) is not None:
            tiles[f"{metric_of(scores).label} in these samples"] = number(estimate["score"])
    figures = [_histogram(model, spread.histogram)] if spread.histogram else []
    sections = [
        opening_section(answer, cautions(model, predicted), tiles),
        Section("Predictions", [*figures, _samples_table(model, samples, observed)]),
        Section("Performance", performance),
        Section("The model", [Facts(model_facts(model)), *_absent(model, predicted, taxonomy)]),
    ]
    subtitle = f"{quoted(model.outcome.name)} · {count(len(samples), 'sample')}"
    write_page(output_dir, "Predictions", sections, subtitle)


def _score_sentence(scores: Scores) -> str:
    run, estimate, metric = scores.record, scores.estimate(protocol=EXTERNAL), metric_of(scores)
    if estimate is None or run.samples.used < 2:
        return f"There is no {metric.label}, which needs the true outcome of {metric.needs}."
    text = (
        f"Against {quoted(run.outcome.name)} in {count(run.samples.used, 'sample')}, the "
        f"{metric.label} is {with_interval(estimate)}, where chance is {metric.chance:g}."
    )
    return f"{text} {added_value_sentence(scores, EXTERNAL)}".rstrip()


def _performance_parts(scores: Scores, scored_as: str) -> list[Part]:
    run, fit = scores.record, FITS[scores.record.metric]
    units = quoted(run.adjusted.groups) if run.adjusted.groups else "sample"
    remark = Paragraph(
        "These scores overstate if the model was trained on any of these samples or their "
        f"subjects, which it cannot tell. The intervals take each {units} as independent."
        + fit.remark,
        "aside",
    )
    unscored = [f"Not scored. {sentence}" for sentence in run.samples.left_out_sentences()]
    return [
        remark,
        *fit.of_new_samples(scores, scored_as),
        *clinical_parts(scores),
        Notes(unscored),
    ]


def _histogram(model: SignatureModel, histogram: Histogram) -> Figure:
    title, grouped_by = family_text(model).histogram_axis(), histogram.grouped_by
    caption = f"Coloured by the {grouped_by}." if grouped_by else ""
    bars = layer(
        {"type": "rect", "stroke": "white", "strokeWidth": 1},
        x=quantity("low", title, scale={"domain": histogram.ends, "zero": False}),
        x2={"field": "high"},
        y=quantity("bottom", "Samples", axis={"tickMinStep": 1}),
        y2={"field": "top"},
        color=colours("group", histogram.groups) | ({} if grouped_by else {"legend": None}),
    )
    layers = [bars]
    if model.threshold is not None:
        layers.append(guide(x=model.threshold))
        caption += " The dashed line is the threshold for 90% specificity, chosen in training."
    return Figure(
        "predictions-spread",
        "How the predictions are spread",
        {"height": 220, "layer": layers},
        histogram.bins,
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
    text = family_text(model)
    formats = dict.fromkeys(rows.select_dtypes(float).columns, text.number_format)
    caption = (
        "Coverage is the share of the model’s weight on features that the sample has. Samples with "
        f"a caution come first.{text.remark}"
    )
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


def cautions(model: SignatureModel, predicted: Predicted) -> list[str]:
    samples, found = predicted.samples, []
    if absent := predicted.run.absent_features:
        share = model.importances @ is_among(list(map(str, model.feature_ids)), absent)
        found.append(
            f"The table lacks {len(absent):,} of the model’s "
            f"{count(len(model.features), 'feature')}, with {share:.0%} of its weight. They count "
            "as zero, which is right unless the table names them differently."
        )
    flagged = samples[samples["caution"] != NO_CAUTION]
    skipped = flagged["prediction"].isna()
    for reason, rows in flagged[skipped].groupby("caution"):
        found.append(f"Not predicted. {reason}: {quote_some(rows.index)}.")
    if len(unlike := flagged[~skipped]):
        reasons = [f"{text.lower()}: {n:,}" for text, n in unlike["caution"].value_counts().items()]
        found.append(
            f"{len(unlike):,} of {count(len(samples), 'sample')} "
            f"{'looks' if len(unlike) == 1 else 'look'} unlike the training samples "
            f"({'; '.join(reasons)}), such as {quote_some(unlike.index[:3])}. Do not rely on the "
            "model there."
        )
    return found

"""The page of `train`: a model's weights and formula, and how well it predicted."""

import numpy as np
import pandas as pd

from q2_featsel.evaluation.scores import Scores
from q2_featsel.model.signature import SignatureModel
from q2_featsel.visualizers.figures.charts import category, colours, guide, layer, quantity
from q2_featsel.visualizers.figures.performance import signature_section
from q2_featsel.visualizers.figures.theme import BLUE, ORANGE
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Facts, Figure, Notes, Paragraph, Part, Section, Table
from q2_featsel.visualizers.signature import (
    FEATURE_HOVER,
    feature_table,
    taxonomy_cautions,
    with_names,
)
from q2_featsel.visualizers.text.answer import opening_section, subject
from q2_featsel.visualizers.text.conditions import conditions_section, depth_cautions
from q2_featsel.visualizers.text.families import family_text
from q2_featsel.visualizers.text.model import (
    covariate_terms,
    fitting_paragraph,
    formula,
    model_facts,
    model_sentence,
)
from q2_featsel.visualizers.text.performance import (
    added_value_sentence,
    estimate_sentence,
    estimate_tile,
    methods_sentences,
)
from q2_featsel.visualizers.text.references import References
from q2_featsel.wording import first_of, quoted

WEIGHTS_SHOWN = 25


def write_training(
    output_dir: str, model: SignatureModel, scores: Scores | None, taxonomy: pd.Series | None
) -> None:
    answer, methods, references = [model_sentence(model)], [fitting_paragraph(model)], References()
    tiles = {"features": f"{len(model.features):,}", "samples": f"{model.training.n_samples:,}"}
    sections, cautions, subtitle = _model_sections(model, taxonomy), [], quoted(model.outcome.name)
    if scores is not None:
        if model.features:
            answer += [estimate_sentence(scores), added_value_sentence(scores)]
            tiles |= [estimate_tile(scores)]
        methods.append(methods_sentences(scores, references.cite))
        cautions, subtitle = depth_cautions(scores.record), subject(scores.record)
        performance = signature_section(scores, has_signature=bool(model.features))
        sections += [performance, conditions_section(scores.record)]
    opening = opening_section(" ".join(filter(None, answer)), cautions, tiles)
    write_page(
        output_dir, "Signature model", [opening, *sections, references.section(*methods)], subtitle
    )


def _model_sections(model: SignatureModel, taxonomy: pd.Series | None) -> list[Section]:
    features = named_features(model, taxonomy)
    weights: list[Part] = [Paragraph(t, "caution") for t in taxonomy_cautions(features, taxonomy)]
    if model.features:
        weights += [_weights_figure(model, features), _weights_table(model, features)]
    about: list[Part] = [Facts(model_facts(model)), Notes(model.training.notes)]
    return [
        Section("The model", [*about, *weights]),
        Section("Formula", [Facts(formula(model)), _baseline_table(model)]),
    ]


def named_features(model: SignatureModel, taxonomy: pd.Series | None) -> pd.DataFrame:
    ids = pd.Index(map(str, model.feature_ids), dtype=object)
    columns = {"rank": np.arange(1, len(ids) + 1), "importance": model.importances}
    return with_names(pd.DataFrame(columns, ids), taxonomy)


def _weights_figure(model: SignatureModel, features: pd.DataFrame) -> Figure:
    weights = np.array([each.weights for each in model.features])
    effects = weights * np.array([each.deviation for each in model.features])[:, None]
    text, names = family_text(model), model.family.score_names()
    sides, unit = text.sides(), text.score_unit()
    parts = []
    for name, weight, effect in zip(names, weights.T, effects.T, strict=True):
        top = np.argsort(-np.abs(effect), kind="stable")[:WEIGHTS_SHOWN]
        rows = features.iloc[top][["label", "id", "lineage"]]
        side = np.where(effect[top] > 0, *sides)
        parts.append(rows.assign(score=name, weight=weight[top], effect=effect[top], side=side))
    bars = layer(
        "bar",
        x=quantity("effect", f"{unit} for one standard deviation of the feature’s term"),
        y=category("label"),
        color=colours("side", sides, [ORANGE, BLUE]),
    )
    shown = first_of(min(WEIGHTS_SHOWN, len(features)), len(features), "feature")
    return Figure(
        "model-weights",
        "What moves the prediction",
        {"layer": [bars, guide({"type": "rule"}, x=0)]},
        pd.concat(parts),
        f"Each bar is a weight times its term’s spread in training, for {shown}. Features that go "
        "together share their weight, so these are no effect sizes, and no test.",
        hover={"label": "Name", **{key: FEATURE_HOVER[key] for key in ("id", "lineage")}}
        | {"weight": "Weight", "effect": "For one standard deviation"},
        pick="score" if len(names) > 1 else None,
        formats={"weight": ".3~r", "effect": ".3~r"},
    )


def _weights_table(model: SignatureModel, features: pd.DataFrame) -> Table:
    headings = _weight_headings(model)
    numbers = pd.DataFrame([each.weights for each in model.features], features.index, headings)
    formats = dict.fromkeys(headings, ".3r") | {"Share of the model": ".1%"}
    if ramps := model.ramps:
        numbers["Low"], numbers["High"] = ramps.low, ramps.high
        formats |= dict.fromkeys(("Low", "High"), ".2p")
    numbers["Share of the model"] = features["importance"]
    seen = np.transpose([each.prevalence for each in model.features])
    levels = family_text(model).levels()
    if len(seen) == len(levels):
        for level, prevalence in zip(levels, seen, strict=True):
            numbers[f"Present: {level}"], formats[f"Present: {level}"] = prevalence, ".0%"
    caption = "The numbers of the formula below. Downloads have every digit."
    return feature_table("model-features", "Weights", features, numbers, caption, formats=formats)


def _baseline_table(model: SignatureModel) -> Table:
    headings, baseline = _weight_headings(model), model.baseline
    rows = pd.DataFrame([baseline.intercepts, *baseline.covariate_weights], columns=headings)
    rows.insert(0, "Term", ["Intercept", *covariate_terms(model)])
    if model.encoder.kept:
        rows["Centre"] = [np.nan, *model.encoder.centres]
        rows["Scale"] = [np.nan, *model.encoder.scales]
    title = "Intercept and covariates" if model.encoder.kept else "Intercept"
    return Table("model-baseline", title, rows, formats=dict.fromkeys(rows.columns[1:], ".4r"))


def _weight_headings(model: SignatureModel) -> list[str]:
    names = model.family.score_names()
    return [f"Weight: {name}" for name in names] if len(names) > 1 else ["Weight"]

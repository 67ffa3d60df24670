"""What `train` found, for its page and for the model's own record."""

from dataclasses import replace

import numpy as np

from q2_featsel.evaluation import names
from q2_featsel.evaluation.scores import Scores
from q2_featsel.model.fitting import MOST_FEATURES
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.model.signature import HeldOutScore, SignatureModel
from q2_featsel.visualizers.text.methods import setting_text
from q2_featsel.visualizers.text.performance import metric_of, protocol_name
from q2_featsel.wording import count, listed, quoted


def with_scores(model: SignatureModel, scores: Scores) -> SignatureModel:
    held_out, protocol = _held_out_scores(scores), f"By {protocol_name(scores)}."
    return replace(model, training=replace(model.training, scores=held_out, protocol=protocol))


def _held_out_scores(scores: Scores) -> list[HeldOutScore]:
    if not scores.selected_anything:
        return []
    metric = metric_of(scores).label
    headline = f"{metric} beyond the covariates" if scores.record.adjusted_for else metric
    rows = {
        headline: scores.headline,
        f"{metric} with the covariates": scores.estimate(names.WITH_COVARIATES),
        f"{metric} added to the covariates": scores.measure(names.ADDED_VALUE),
        "Brier score": scores.measure(names.BRIER),
    }
    if len(scores.record.outcome.classes) == 2:
        for name in (names.SENSITIVITY, names.SPECIFICITY, names.CALIBRATION_SLOPE):
            rows[name.replace("-", " ")] = scores.measure(name)
    return [
        HeldOutScore(label, *(round(float(x), 4) for x in row[["score", "low", "high"]].dropna()))
        for label, row in rows.items()
        if row is not None and np.isfinite(row["score"])
    ]


def model_sentence(model: SignatureModel) -> str:
    inputs = [count(len(model.features), "feature")] if model.features else []
    inputs += [quoted(coding.name) for coding in model.encoder.codings]
    if not inputs:
        return "No feature was selected, so the model gives every sample the same prediction."
    return f"The model predicts {quoted(model.outcome.name)} from {listed(inputs, 4)}."


def fitting_paragraph(model: SignatureModel) -> str:
    training, settings = model.training, model.training.settings
    selector, size = settings.get("selector", OWN_CHOICE), settings.get("n_features")
    chosen = f"those that {selector} selected"
    if selector == OWN_CHOICE and size:
        chosen = f"a panel of {size:,}, chosen by their evidence and by what each adds"
    elif selector == OWN_CHOICE:
        chosen = f"up to {MOST_FEATURES}, chosen by their evidence"
    terms = "its presence and bounded log relative abundance" if model.ramps else "its abundance"
    given = "; ".join(f"{k} = {setting_text(v)}" for k, v in settings.items() if v is not None)
    samples, pool = count(training.n_samples, "sample"), count(training.n_eligible, "feature")
    return (
        f"A model was trained with q2-featsel {training.version} on {samples}. Of {pool} that were "
        f"eligible, it used {chosen}. Each entered a ridge regression through {terms}, with a "
        "prior variance that grew with its Bayes factor. Inner folds, which repeated the "
        f"weighting, chose the penalty and calibrated the scores. The settings were {given}."
    )

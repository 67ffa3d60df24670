"""A fitted model in words, for its page and for its own record."""

from dataclasses import replace

import numpy as np

from q2_featsel.evaluation import names
from q2_featsel.evaluation.scores import Scores
from q2_featsel.model.families import SPECIFICITY
from q2_featsel.model.fitting import MOST_FEATURES
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.model.signature import HeldOutScore, SignatureModel
from q2_featsel.study.covariates import Coding
from q2_featsel.visualizers.text.families import family_text
from q2_featsel.visualizers.text.methods import setting_text
from q2_featsel.visualizers.text.performance import metric_of, protocol_name
from q2_featsel.wording import count, listed, quoted

_SHARE = "its share of the sample’s total over all features"
_COVARIATE = "(value − Centre) / Scale. A category’s value is 1 or 0."
_NUMBER = (
    " A number’s normal score z is read off its knots in model.json, and its rank is 2Φ(z) − 1. "
    "A number beyond the knots counts as the nearest one."
)


def model_facts(model: SignatureModel) -> dict[str, str]:
    outcome, training, adjusted = model.outcome, model.training, model.training.adjusted
    groups = f" from {count(adjusted.n_groups, 'group')}" if adjusted.n_groups else ""
    selector = training.settings.get("selector", OWN_CHOICE)
    chooser = "the model itself" if selector == OWN_CHOICE else selector
    needs = [coding.name for coding in model.encoder.codings]
    level = f" at the level {quoted(str(model.level.name))}" if model.level.nested else ""
    facts = {
        "Predicts": f"{quoted(outcome.name)}: {family_text(model).outcome()}",
        "Trained on": f"{count(training.n_samples, 'sample')}{groups}"
        + (f", adjusted for the cohorts in {quoted(adjusted.cohorts)}" if adjusted.cohorts else ""),
        "Features": f"{len(model.features):,} of {training.n_eligible:,}, chosen by {chooser}",
        "A new sample needs": listed([f"its whole profile{level}", *map(quoted, needs)]),
    }
    if model.threshold is not None:
        facts["Threshold"] = (
            f"A probability of {quoted(outcome.classes[1])} above {model.threshold:.3f} gave "
            f"{SPECIFICITY:.0%} specificity in the training samples’ inner folds."
        )
    if training.scores:
        scores = "; ".join(f"{each.label} {_with_interval(each)}" for each in training.scores)
        facts["Held out in training"] = f"{scores}. {training.protocol or ''}".strip()
    return facts


def _with_interval(score: HeldOutScore) -> str:
    if score.low is None or score.high is None:
        return f"{score.score:.2f}"
    return f"{score.score:.2f} ({score.low:.2f} to {score.high:.2f})"


def formula(model: SignatureModel) -> dict[str, str]:
    """All that it takes to compute a prediction by hand, beside the tables of weights."""
    has_covariates = bool(model.encoder.kept)
    steps = {"A feature’s term": _term(model)} if model.features else {}
    if steps and model.training.adjusted.depth.corrected:
        steps = {"Sequencing depth": _depth(model)} | steps
    if has_covariates:
        numbers = any(coding.levels is None for coding in model.encoder.codings)
        steps["A covariate’s term"] = _COVARIATE + _NUMBER if numbers else _COVARIATE
    inputs = {"the features": model.features, "the covariates": has_covariates}
    over = listed(name for name, used in inputs.items() if used)
    steps["Score"] = f"intercept + Σ weight × term, over {over}" if over else "intercept"
    return steps | family_text(model).last_step()


def covariate_terms(model: SignatureModel) -> list[str]:
    terms = [name for coding in model.encoder.codings for name in _term_names(coding)]
    return [terms[place] for place in model.encoder.kept]


def _term_names(coding: Coding) -> list[str]:
    if coding.levels is not None:
        return [f"{coding.name} is {level}" for level in coding.levels[1:]]
    parts = ("", ": rank", ": rank²", ": rank³", ": normal score")
    return [coding.name + part for part in parts[: coding.n_terms]]


def _depth(model: SignatureModel) -> str:
    limit = model.depth.limit
    return f"Shares under {limit:.3g} are set to zero first." if limit else "Left as it is."


def _term(model: SignatureModel) -> str:
    abundance = model.abundance
    if model.ramps:
        return (
            "0 if it is absent. Otherwise 1/3 + 2/3 × log(share / Low) / log(High / Low), kept "
            f"between 1/3 and 1, with {_SHARE}."
        )
    if not abundance.scale.is_relative:
        return "Its value."
    if abundance.kind == "presence":
        return "1 if it is present, and 0 if not."
    if abundance.pseudocount is None:
        return f"{_SHARE.capitalize()}."
    term = f"log(1 + share / {abundance.pseudocount:.6g})"
    if abundance.kind == "clr":
        term += f", less the sample’s sum of these over {abundance.n_present:,}"
    return f"{term}, with {_SHARE}."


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

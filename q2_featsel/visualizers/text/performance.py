"""An evaluation in plain sentences."""

from collections.abc import Callable

import pandas as pd

from q2_featsel.evaluation.metrics import METRICS, Metric
from q2_featsel.evaluation.names import (
    ADDED_VALUE,
    ALL_FEATURES,
    COVARIATES,
    EXTERNAL,
    NESTED,
    SELECT_FIRST,
    SHUFFLED,
)
from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE
from q2_featsel.evaluation.scores import Candidate, Scores
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.wording import count, listed, quoted

CLASSIFIER_NAMES = {
    WEIGHTED_RIDGE: "Weighted ridge",
    "svm": "SVM",
    "logistic": "Logistic regression",
    "lda": "LDA",
    "naive-bayes": "Naive Bayes",
    "svr": "Support vector regression",
    "ridge": "Ridge regression",
}
_IN_METHODS = {
    WEIGHTED_RIDGE: "a ridge regression that weighs each feature by its evidence",
    "svm": "a support vector machine with a radial kernel",
    "logistic": "ridge-penalised logistic regression",
    "lda": "linear discriminant analysis with shrinkage",
    "naive-bayes": "Gaussian naive Bayes",
    "svr": "support vector regression with a radial kernel",
    "ridge": "ridge regression",
}
_SCALES = {"relative": "relative abundances", "log": "log relative abundances"}
_SCALES |= {"clr": "centred log-ratios", "presence": "presences", "raw": "values"}
_FEW_UNITS = 20


def metric_of(scores: Scores) -> Metric:
    return METRICS[scores.record.metric]


def number(value: float) -> str:
    return f"{round(value, 2) + 0:.2f}".replace("-", "−")


def with_interval(estimate: pd.Series) -> str:
    low, high = number(estimate["low"]), number(estimate["high"])
    return f"{number(estimate['score'])} (95% interval {low} to {high})"


def estimate_tile(scores: Scores) -> tuple[str, str]:
    label, estimate = f"held-out {metric_of(scores).label}", scores.headline
    if estimate is None or not scores.selected_anything:
        return label, "none"
    interval = f"{number(estimate['low'])} to {number(estimate['high'])}"
    return f"{label} ({interval})", number(estimate["score"])


def estimate_sentence(scores: Scores) -> str:
    run, estimate, metric = scores.record, scores.headline, metric_of(scores)
    if estimate is None:
        if run.plan.grid_only:
            return "Only the grid was scored, so there is no estimate: its best cell overstates."
        text = "Prediction could not be measured: no fold had both a model and samples to compare."
        if run.holdout and run.outcome.classes:
            text += (
                f" That takes two classes both inside and outside a value of {quoted(run.holdout)}."
            )
        return text
    if not scores.selected_anything:
        return "No fold of the cross-validation selected anything, so there is nothing to score."
    units = "groups" if run.adjusted.groups else "samples"
    where = f"a held-out {quoted(run.holdout)}" if run.holdout else f"held-out {units}"
    what = "a combination chosen in training" if run.inner_folds else "this selection method"
    if run.plan.selectors == [OWN_CHOICE] and not run.inner_folds:
        what = "this model"
    beyond = ""
    if names := run.adjusted_for:
        beyond = f" beyond {listed(map(quoted, names), 3)}"
    verdict = "where chance is" if estimate["low"] > metric.chance else "not clearly above chance,"
    return (
        f"In {where}, {what} predicts {quoted(run.outcome.name)}{beyond} with an "
        f"{metric.label} of {with_interval(estimate)}, {verdict} {metric.chance:g}."
    )


def added_value_sentence(scores: Scores, protocol: str = NESTED) -> str:
    added, alone = scores.measure(ADDED_VALUE, protocol), scores.estimate(COVARIATES, protocol)
    if added is None or alone is None or (protocol == NESTED and not scores.selected_anything):
        return ""
    return (
        f"The covariates alone score {number(alone['score'])}, and the features add "
        f"{with_interval(added)}."
    )


def transfer_sentence(scores: Scores) -> str:
    estimate, test = scores.estimate(protocol=EXTERNAL), scores.record.test
    if estimate is None or test is None:
        return ""
    if test.scored and not test.signature:
        return "Nothing was selected from all the samples, so the test table was not scored."
    what = candidate_name(test.scored) if test.scored else "the combination chosen on them"
    return (
        f"Trained on all samples, {what} scores {with_interval(estimate)} on the "
        f"{count(test.samples, 'sample')} of the test table."
    )


def candidate_name(candidate: Candidate) -> str:
    size = count(candidate.size, "feature") if candidate.size else "its own number of features"
    classifier = CLASSIFIER_NAMES[candidate.classifier]
    classifier = classifier if classifier.isupper() else classifier[0].lower() + classifier[1:]
    return f"{candidate.selector} with {size} and {classifier}"


def choice_sentence(scores: Scores) -> str:
    """Which combination to use. The estimate to quote is another sentence's."""
    choice, estimate = scores.record.choice, scores.headline
    if choice is None or estimate is None or not scores.selected_anything:
        return ""

    def scored(candidate: Candidate) -> str:
        score = scores.grid[scores.record.metric].iloc[scores.record.grid.index(candidate)]
        return f"{candidate_name(candidate)} ({metric_of(scores).label} {number(score)})"

    text = f"The best combination is {scored(choice.best)}"
    if choice.tied:
        text += f", tied with {listed(map(candidate_name, choice.tied), 2)}"
    if estimate["low"] <= metric_of(scores).chance:
        return f"No combination is clearly better than chance. {text}, which may be luck."
    if choice.smallest == choice.best:
        return f"{text}. No smaller signature is within noise of it."
    return f"{text}. The smallest signature within noise of it is {scored(choice.smallest)}."


def cautions(scores: Scores) -> list[str]:
    run, found = scores.record, []
    n_units = min([run.n_units, *(2 * size for size in run.outcome.class_sizes)])
    if n_units < _FEW_UNITS and scores.headline is not None:
        unit = "groups" if run.adjusted.groups else "samples"
        few = f"few {unit}" if n_units == run.n_units else "few samples in the smallest class"
        found.append(f"With so {few}, the score is rough: go by its interval.")
    if (test := run.test) and test.unmatched:
        found.append(
            f"The test table lacks {len(test.unmatched):,} of the signature's "
            f"{count(len(test.signature), 'feature')}, which count as zero there."
        )
    if test and test.depth_suspect:
        found.append(
            "In the test table, sequencing depth is associated with the outcome, which can raise "
            "or lower its score. Rarefy it to one depth to be sure."
        )
    if test and run.adjusted_for:
        found.append("The score on the test table is not adjusted for the covariates.")
    return found


def scoring_sentence(scores: Scores) -> str:
    covariates = listed(map(quoted, scores.record.adjusted_for))
    return metric_of(scores).definition(covariates, scores.record.outcome.classes)


def protocol_name(scores: Scores) -> str:
    run, adjusted = scores.record, scores.record.adjusted
    design = f"{run.folds}-fold cross-validation"
    if run.outcome.classes:
        design = f"stratified {design}"
    if run.holdout:
        design = f"leaving out each of the {run.folds} values of {quoted(run.holdout)}"
    elif adjusted.groups:
        design += f" that kept each {quoted(adjusted.groups)} in one fold"
    return f"{design}, repeated {run.repeats:,} times" if run.repeats > 1 else design


def methods_sentences(scores: Scores, cite: Callable[..., str]) -> str:
    run, plan, adjusted = scores.record, scores.record.plan, scores.record.adjusted
    sentences = [
        f"Prediction was assessed by {protocol_name(scores)}, with the selection and every other "
        f"fitted step repeated in each training fold {cite('ambroise2002selection')}.",
    ]
    if WEIGHTED_RIDGE in run.classifiers:
        sentences.append(f"The model was {_IN_METHODS[WEIGHTED_RIDGE]}, calibrated on inner folds.")
    if classic := listed(_IN_METHODS[name] for name in run.classifiers if name != WEIGHTED_RIDGE):
        sentences.append(_classifiers_sentence(scores, classic))
    if run.inner_folds:
        sizes = listed("its own" if size == OWN_SIZE else f"{size:,}" for size in plan.sizes)
        sentences.append(
            f"The selector ({listed(plan.selectors)}), size ({sizes}) and classifier were "
            f"chosen for each fold by {run.inner_folds} inner folds that did not include it."
        )
    if run.folds_thinned:
        sentences.append(
            f"In {count(run.folds_thinned, 'fold')}, training samples were matched in "
            "sequencing depth, and held-out samples were cut to the same limit, blind to their "
            "labels."
        )
    unit = "groups" if adjusted.groups else "samples"
    sentences += [
        scoring_sentence(scores),
        f"The interval comes from the variation between {unit}, with the variance "
        f"{metric_of(scores).inflated} because the folds share training samples.",
        f"Stability is Nogueira’s index over the folds {cite('nogueira2018stability')}.",
    ]
    return " ".join(sentences)


def _classifiers_sentence(scores: Scores, names: str) -> str:
    run = scores.record
    less = ", less their linear fit on the covariates," if run.adjusted_for else ""
    calibrated = " Probabilities were calibrated on inner folds." if len(scores.calibration) else ""
    return (
        f"The selected features’ standardised {_SCALES[run.abundance]}{less} were given to {names} "
        f"(as in scikit-learn); a fold that selected nothing scored as chance.{calibrated}"
    )


def model_label(protocol: str, model: str) -> str:
    names = {ALL_FEATURES: "All features", COVARIATES: "Covariates alone", "signature": "Signature"}
    name = "Permuted labels" if protocol == SHUFFLED else names.get(model, "Signature + covariates")
    return f"{name}, test table" if protocol == EXTERNAL else name


PROTOCOL_LABELS = {
    NESTED: "Cross-validated",
    EXTERNAL: "Test table",
    SHUFFLED: "Permuted labels",
    SELECT_FIRST: "Selected on all samples (overstates)",
}

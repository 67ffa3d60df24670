"""An evaluation in plain sentences."""

from collections.abc import Callable

import pandas as pd

from q2_featsel.evaluation.plan import OWN_SIZE
from q2_featsel.evaluation.scores import (
    ALL_FEATURES,
    COVARIATES,
    EXTERNAL,
    NESTED,
    SELECT_FIRST,
    SHUFFLED,
    Scores,
)
from q2_featsel.wording import count, listed, quoted

CLASSIFIER_NAMES = {
    "svm": "SVM",
    "logistic": "Logistic regression",
    "lda": "LDA",
    "naive-bayes": "Naive Bayes",
    "svr": "Support vector regression",
    "ridge": "Ridge regression",
}
_IN_METHODS = {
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


def metric_name(scores: Scores) -> str:
    return "AUC" if scores.run["metric"] == "auc" else "R²"


def chance(scores: Scores) -> float:
    return 0.5 if scores.run["metric"] == "auc" else 0.0


def number(value: float) -> str:
    return f"{round(value, 2) + 0:.2f}".replace("-", "−")


def with_interval(estimate: pd.Series) -> str:
    low, high = number(estimate["low"]), number(estimate["high"])
    return f"{number(estimate['score'])} (95% interval {low} to {high})"


def headline_tile(scores: Scores) -> tuple[str, str]:
    label, headline = f"held-out {metric_name(scores)}", scores.headline
    if headline is None:
        return label, "none"
    interval = f"{number(headline['low'])} to {number(headline['high'])}"
    return f"{label} ({interval})", number(headline["score"])


def headline_sentence(scores: Scores) -> str:
    run, headline = scores.run, scores.headline
    if headline is None:
        if run["plan"]["grid_only"]:
            return "Only the grid was scored, so there is no headline: its best cell overstates."
        return "Prediction could not be measured: no fold held two samples that could be compared."
    if not scores.folds.query("protocol == @NESTED and chosen == 'yes'")["n_selected"].any():
        return "No fold of the cross-validation selected anything, so prediction is at chance."
    where = f"a held-out {quoted(run['holdout'])}" if run["holdout"] else "held-out samples"
    what = "the signature chosen in training" if run["inner_folds"] else "this selection method"
    beyond = ""
    if names := run["adjusted"]["covariates"]:
        beyond = f" beyond {listed(map(quoted, names), 3)}"
    verdict = "where chance is" if headline["low"] > chance(scores) else "not clearly above chance,"
    return (
        f"In {where}, {what} predicts {quoted(run['outcome']['name'])}{beyond} with an "
        f"{metric_name(scores)} of {with_interval(headline)}, {verdict} {chance(scores):g}."
    )


def transfer_sentence(scores: Scores) -> str:
    if (estimate := scores.estimate(protocol=EXTERNAL)) is None:
        return ""
    return (
        f"Trained on all samples, it scores {with_interval(estimate)} on the "
        f"{count(scores.run['test']['samples'], 'sample')} of the test table."
    )


def choice_sentences(scores: Scores) -> list[str]:
    if not scores.run["inner_folds"]:
        return []
    chosen = scores.folds.query("protocol == @NESTED and chosen == 'yes'")
    names: dict[str, Callable[..., object]] = {
        "selector": str,
        "size": lambda size: count(size, "feature") if size else "the selector’s own size",
        "classifier": CLASSIFIER_NAMES.get,
    }
    favourites = [
        f"{name(tally.index[0])} ({tally.iloc[0]:,})"
        for column, name in names.items()
        for tally in [chosen[column].value_counts()]
    ]
    return [
        f"Each of the {len(chosen):,} training folds chose a combination for itself. Most often "
        f"they took {listed(favourites)}."
    ]


def cautions(scores: Scores) -> list[str]:
    run, found = scores.run, []
    n_units = min([run["n_units"], *(2 * size for size in run["outcome"]["class_sizes"])])
    if n_units < _FEW_UNITS and scores.headline is not None:
        unit = "groups" if run["adjusted"]["groups"] else "samples"
        few = f"few {unit}" if n_units == run["n_units"] else "few samples in the smallest class"
        found.append(f"With so {few}, the score is rough: go by its interval.")
    if (test := run["test"]) and test["unmatched"]:
        found.append(
            f"The test table lacks {len(test['unmatched']):,} of the signature's "
            f"{count(len(test['signature']), 'feature')}, which count as zero there."
        )
    if test and test["depth_suspect"]:
        found.append(
            "In the test table, sequencing depth is associated with the outcome, which can raise "
            "or lower its score. Rarefy it to one depth to be sure."
        )
    if test and run["adjusted"]["covariates"]:
        found.append("The score on the test table is not adjusted for the covariates.")
    return found


def scoring_sentence(scores: Scores) -> str:
    """What the score is, and what it may be credited to."""
    run = scores.run
    names = listed(map(quoted, run["adjusted"]["covariates"]))
    if run["metric"] == "r2":
        reference = f"a linear model of {names}" if names else "the training mean"
        return f"R² is the share of the held-out squared error of {reference} that is removed."
    several = ", for each class against the rest," * (len(run["outcome"]["classes"]) > 2)
    alike = f", and compares only samples that are alike in {names}" if names else ""
    return f"The AUC is computed within each fold{several} and then averaged{alike}."


def methods_sentences(scores: Scores, cite: Callable[..., str] | None = None) -> str:
    run, plan, adjusted = scores.run, scores.run["plan"], scores.run["adjusted"]

    def source(key: str) -> str:
        return f" {cite(key)}" if cite else ""

    design = f"{'stratified ' * (run['metric'] == 'auc')}{run['folds']}-fold cross-validation"
    if run["holdout"]:
        design = f"leaving out each of the {run['folds']} values of {quoted(run['holdout'])}"
    elif adjusted["groups"]:
        design += f" that kept each {quoted(adjusted['groups'])} in one fold"
    repeats = f", repeated {run['repeats']:,} times" * (run["repeats"] > 1)
    less = ", less their linear fit on the covariates," * bool(adjusted["covariates"])
    sentences = [
        f"Prediction was assessed by {design}{repeats}, with the selection and every other fitted "
        f"step repeated in each training fold{source('ambroise2002selection')}.",
        f"The selected features’ standardised {_SCALES[run['abundance']]}{less} were given to "
        f"{listed(_IN_METHODS[name] for name in run['classifiers'])} (as in scikit-learn); a "
        "fold that selected nothing scored as chance.",
    ]
    if run["inner_folds"]:
        sizes = listed("its own" if size == OWN_SIZE else f"{size:,}" for size in plan["sizes"])
        sentences.append(
            f"The selector ({listed(plan['selectors'])}), size ({sizes}) and classifier were "
            f"chosen by a {run['inner_folds']}-fold cross-validation within each training fold."
        )
    if run["folds_thinned"]:
        sentences.append(
            f"In {count(run['folds_thinned'], 'fold')}, training samples were matched in "
            "sequencing depth, and held-out samples were thinned to a common depth, blind to their "
            "labels."
        )
    unit = "groups" if adjusted["groups"] else "samples"
    raised = "doubled" if run["metric"] == "auc" else "quadrupled"
    return " ".join(
        [
            *sentences,
            scoring_sentence(scores),
            f"The interval comes from the variation between {unit}, with the variance {raised} "
            "because the folds share training samples.",
            f"Stability is Nogueira’s index over the folds{source('nogueira2018stability')}.",
        ]
    )


def model_label(protocol: str, model: str) -> str:
    names = {ALL_FEATURES: "All features", COVARIATES: "Covariates alone", "signature": "Signature"}
    name = "Shuffled labels" if protocol == SHUFFLED else names.get(model, "Signature + covariates")
    return f"{name}, test table" if protocol == EXTERNAL else name


PROTOCOL_LABELS = {
    NESTED: "Cross-validated",
    EXTERNAL: "Test table",
    SHUFFLED: "Shuffled labels",
    SELECT_FIRST: "Selected on all samples (overstates)",
}

"""`evaluate`, its hidden steps, and `performance`."""

from typing import Any

from qiime2.plugin import Bool, Choices, Int, List, Range, Str, Visualization

from q2_featsel.evaluation.catalogue import CLASSIFIERS, SELECTORS
from q2_featsel.evaluation.plan import MAX_FOLDS, MAX_REPEATS, MAX_SIZE
from q2_featsel.methods import evaluation
from q2_featsel.registration import examples
from q2_featsel.registration.parameters import COLUMN, COUNT, SHARED, TABLE, Specs, register
from q2_featsel.registration.plugin import plugin
from q2_featsel.registration.views import TAXONOMY
from q2_featsel.types.scores import FoldScores, SelectionScores

SELECTOR = Str % Choices(list(SELECTORS))
CLASSIFIER = Str % Choices(list(CLASSIFIERS))
FOLDS: Specs = {
    "folds": (
        Int % Range(2, MAX_FOLDS, inclusive_end=True),
        "Folds of the cross-validation; fewer where a class has too few samples or groups.",
    ),
    "repeats": (
        Int % Range(1, MAX_REPEATS, inclusive_end=True),
        "How often to repeat it with other folds. Repeats steady the score, and add no samples.",
    ),
}
SCORES: Specs = {
    "scores": (SelectionScores, "The held-out AUC, or R² for a number, of every model and fold.")
}
_TABLES: Specs = {
    **TABLE,
    "test_table": (
        TABLE["table"][0],
        "A second cohort to predict. Features are matched by id, and absent ones count as zero.",
    ),
}
_COHORTS: Specs = {
    "holdout": (COLUMN, "Leave out each value of this column, such as the study, in turn."),
    "test_metadata": (COLUMN, "The outcome of the samples in `test_table`."),
    "test_groups": (COLUMN, "Their subjects, if any has several samples; for the interval."),
}


def _evaluate_on_mice(use: Any, **own: Any) -> Any:
    outputs = {"scores": "scores", "visualization": "performance"}
    return examples.run(use, "evaluate", outputs, **examples.mouse_study(use), folds=3, **own)


def _evaluate_example(use: Any) -> None:
    scores, _ = _evaluate_on_mice(use, sizes=[5, 20], classifiers=["svm", "logistic"])
    scores.assert_has_line_matching("estimates.tsv", r"nested\tsignature\t(0\.9|1\.0).*")


def _performance_example(use: Any) -> None:
    scores, _ = _evaluate_on_mice(use, selectors=["jmi"], sizes=[5], classifiers=["lda"])
    outputs, taxonomy = {"visualization": "named"}, examples.mouse_taxonomy(use)
    (page,) = examples.run(use, "performance", outputs, scores=scores, taxonomy=taxonomy)
    page.assert_output_type("Visualization")


def _unexplained(specs: Specs) -> Specs:
    return {name: (spec[0], "As in `evaluate`.") for name, spec in specs.items()}


register(
    plugin.pipelines,
    evaluation.evaluate,
    name="Measure how well signatures predict",
    description=(
        "Nested cross-validation of selectors, signature sizes and classifiers. Selection, and "
        "the choice of the best combination, are repeated inside every training fold. Beside the "
        "result stand all features, the covariates alone and shuffled labels. With --parallel "
        "the folds run side by side, on one machine or a cluster."
    ),
    inputs={**_TABLES, **TAXONOMY},
    parameters={
        **SHARED,
        "selectors": (List[SELECTOR], "The selectors to compare. Default: jmi and lasso."),
        "sizes": (
            List[Int % Range(0, MAX_SIZE, inclusive_end=True)],
            "Numbers of features; 0 leaves it to the selector. Default: 5, 10, 20 and 50.",
        ),
        "classifiers": (
            List[CLASSIFIER],
            "Default: all. A number gets support vector regression for svm, else ridge.",
        ),
        **FOLDS,
        "learning_curve": (Bool, "Also score against the number of training samples."),
        "select_first": (
            Bool,
            "Also show how much selecting on all samples first would overstate.",
        ),
        "grid_only": (Bool, "Skip the choice of the best and the baselines, and so the headline."),
        **_COHORTS,
        "partitions": (
            COUNT,
            "The number of jobs that share the folds. A resumed run reuses the finished ones. "
            "Default: one for each fold and thread under --parallel, otherwise a few.",
        ),
    },
    outputs={**SCORES, "visualization": (Visualization, "The scores as tables and figures.")},
    citations=["cai2015type", "ambroise2002selection", "nogueira2018stability"],
    examples={"mouse_diet": _evaluate_example},
)

register(
    plugin.methods,
    evaluation._score_folds,
    name="Internal step of evaluate: score some folds",
    description="Not for direct use. Run `evaluate`.",
    inputs=_unexplained(_TABLES),
    parameters={
        **_unexplained({**SHARED, **_COHORTS}),
        "plan": (Str, "The grid and the protocols, as JSON."),
        "part": (COUNT, "Which part of the folds to score."),
        "n_parts": (COUNT, "How many parts there are."),
    },
    outputs={"fold_scores": (FoldScores, "The records of those folds.")},
)

register(
    plugin.methods,
    evaluation._collate_scores,
    name="Internal step of evaluate: gather the folds",
    description="Not for direct use. Run `evaluate`.",
    inputs={"parts": (List[FoldScores], "All parts of one evaluation.")},
    parameters={},
    outputs=SCORES,
)

register(
    plugin.visualizers,
    evaluation.performance,
    name="Show the scores of an evaluation",
    description=(
        "The page that `evaluate` makes, from the scores of `evaluate` or `discover`: the "
        "headline and its baselines, ROC curves, the whole grid, stability and run times."
    ),
    inputs={**SCORES, **TAXONOMY},
    parameters={},
    citations=["cai2015type", "nogueira2018stability"],
    examples={"mouse_diet": _performance_example},
)

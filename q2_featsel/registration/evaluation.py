"""`discover`, `evaluate`, their hidden steps, and `performance`."""

from typing import Any

from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from qiime2.plugin import Choices, Int, List, Range, Str, TypeMatch, Visualization

from q2_featsel.evaluation.plan import CLASSIFIERS, MAX_SIZE, Plan
from q2_featsel.methods import evaluation, pipelines
from q2_featsel.methods.intake import STUDY
from q2_featsel.registration import examples
from q2_featsel.registration.parameters import (
    BRIEF,
    COLUMN,
    COUNT,
    IN_FULL,
    SELECTOR_OUTPUTS,
    SHARED,
    TABLE,
    Specs,
    brief,
    declared,
    register,
)
from q2_featsel.registration.plugin import plugin
from q2_featsel.registration.views import TAXONOMY
from q2_featsel.selectors.catalogue import PRESETS
from q2_featsel.types.fold_scores import FoldScores
from q2_featsel.types.scores import SelectionScores

_SAME_KIND = TypeMatch([Frequency, RelativeFrequency])
# The help lists npfs and lasso first, and variants such as npfs-jmi last.
_SELECTORS = sorted(PRESETS, key=lambda name: (name not in ("npfs", "lasso"), "-" in name))
CLASSIFIER = Str % Choices(list(CLASSIFIERS))
SIZE = Int % Range(1, MAX_SIZE, inclusive_end=True)
CROSS_VALIDATED: Specs = {
    **brief(SHARED),
    **declared(Plan, "fdr"),
    "folds": (declared(Plan)["folds"][0], "Folds of the cross-validation."),
    "repeats": (declared(Plan)["repeats"][0], "Repeats of it, with other folds."),
    "n_permutations": (declared(Plan)["n_permutations"][0], "For the permutation tests."),
}
SCORES: Specs = {"scores": (SelectionScores, "The held-out AUC or R² of every model and fold.")}
_TABLES: Specs = {
    **brief(TABLE),
    "test_table": (TABLE["table"][0], "A second study to predict."),
}
_COHORTS: Specs = {
    "holdout": (COLUMN, "Hold out each of its values in turn."),
    "test_metadata": (COLUMN, "The outcome in `test_table`."),
    "test_groups": (COLUMN, "The subjects in `test_table`."),
}


def _evaluate_on_mice(use: Any, **own: Any) -> Any:
    outputs = {"scores": "scores", "visualization": "performance"}
    return examples.run(use, "evaluate", outputs, **examples.mouse_study(use), folds=3, **own)


def _evaluate_example(use: Any) -> None:
    scores, _ = _evaluate_on_mice(use, sizes=[5, 20], classifiers=["svm", "logistic"])
    scores.assert_has_line_matching("estimates.tsv", r"nested\tsignature\t(0\.9|1\.0).*")


def _performance_example(use: Any) -> None:
    scores, _ = _evaluate_on_mice(use, selectors=["jmi"], sizes=[5], classifiers=["lda"])
    examples.show(use, "performance", "named", scores=scores)


def _discover_example(use: Any) -> None:
    outputs = {name: name for name in ("importance", "details", "scores")}
    outputs |= {"filtered_table": "markers", "visualization": "report"}
    study, taxonomy = examples.mouse_study(use), examples.mouse_taxonomy(use)
    results = examples.run(use, "discover", outputs, **study, taxonomy=taxonomy, folds=3)
    results.filtered_table.assert_output_type("FeatureTable[Frequency]")
    results.details.assert_has_line_matching("features.tsv", r".*\t1\tyes\t.*")


def _unexplained(specs: Specs) -> Specs:
    return {name: (spec[0], "As in `evaluate`.") for name, spec in specs.items()}


register(
    plugin.pipelines,
    pipelines.discover,
    name="Select features, test how well they predict, and report",
    description=(
        "Start here. Finds the features that tell your groups apart, cross-validates them, and "
        "writes one report. Give the table and the outcome; add `groups` if a subject has several "
        "samples, and `covariates` or `cohorts` to adjust for. The rest suits most studies; "
        + IN_FULL
    ),
    inputs={"table": (FeatureTable[_SAME_KIND], BRIEF["table"]), **TAXONOMY},
    parameters={
        **CROSS_VALIDATED,
        "selector": (
            Str,
            "npfs finds every marker; lasso and isis find a small set that predicts; jmi ranks 15. "
            "`evaluate` lists all the names.",
        ),
        "n_features": (SIZE, "Rank this many, and test none."),
        "classifier": (CLASSIFIER, "The model to score."),
    },
    outputs={
        **brief(SELECTOR_OUTPUTS),
        "filtered_table": (FeatureTable[_SAME_KIND], "The table, cut to the selection."),
        **SCORES,
        "visualization": (Visualization, "The report."),
    },
    citations=["ditzler2015fizzy", "cai2015type"],
    examples={"mouse_diet": _discover_example},
)

register(
    plugin.pipelines,
    pipelines.evaluate,
    name="Measure how well signatures predict",
    description=(
        "Nested cross-validation of selectors, signature sizes and classifiers. Selection, and "
        "the choice of the best combination, are repeated inside every training fold. Beside the "
        "result stand all features, the covariates alone and permuted labels. " + IN_FULL
    ),
    inputs={**_TABLES, **TAXONOMY},
    parameters={
        **CROSS_VALIDATED,
        "selectors": (
            List[Str % Choices(_SELECTORS)],
            "The selectors to compare. Default: jmi and lasso.",
        ),
        "sizes": (
            List[Int % Range(0, MAX_SIZE, inclusive_end=True)],
            "Numbers of features; 0 leaves it to the selector. Default: 5, 10, 20 and 50.",
        ),
        "classifiers": (
            List[CLASSIFIER],
            "Default: all but weighted-ridge, the model of `train`. A number gets regressors.",
        ),
        **declared(Plan, "learning_curve", "select_first", "grid_only"),
        **_COHORTS,
        "partitions": (
            COUNT,
            "Jobs to share the folds; a resumed run reuses the finished ones. Default: one for "
            "each fold and thread under --parallel, else for each repeat.",
        ),
    },
    outputs={**SCORES, "visualization": (Visualization, "The scores as tables and figures.")},
    citations=["cai2015type", "ambroise2002selection", "nogueira2018stability"],
    examples={"mouse_diet": _evaluate_example},
)

register(
    plugin.methods,
    pipelines._score_folds,
    name="Internal step of evaluate: score some folds",
    description="Not for direct use. Run `evaluate`.",
    inputs=_unexplained(_TABLES),
    parameters={
        **_unexplained({name: SHARED[name] for name in ("metadata", *STUDY, "n_jobs")}),
        **_unexplained(_COHORTS),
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
    outputs=SCORES,
)

register(
    plugin.visualizers,
    evaluation.performance,
    name="Show the scores of an evaluation",
    description=(
        "The page that `evaluate` makes, from the scores of `evaluate` or `discover`: the "
        "estimate and its baselines, ROC curves, the whole grid, stability and run times."
    ),
    inputs={**SCORES, **TAXONOMY},
    citations=["cai2015type", "nogueira2018stability"],
    examples={"mouse_diet": _performance_example},
)

"""The pipelines, their hidden steps, and the visualizers that draw their pages."""

from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from q2_types.sample_data import SampleData
from qiime2.plugin import Choices, Int, List, Metadata, Range, Str, TypeMatch, Visualization

from q2_featsel.evaluation.plan import CLASSIFIERS, MAX_SIZE, Plan
from q2_featsel.methods import evaluation, pipelines, prediction
from q2_featsel.methods.intake import STUDY
from q2_featsel.model.settings import SignatureSettings
from q2_featsel.registration import examples
from q2_featsel.registration.parameters import (
    BRIEF,
    COLUMN,
    COUNT,
    IN_FULL,
    SELECTOR_OUTPUTS,
    SHARED,
    TABLE,
    TAXONOMY,
    Specs,
    brief,
    declared,
)
from q2_featsel.registration.plugin import plugin, register
from q2_featsel.selectors.catalogue import PRESETS
from q2_featsel.types import model, predictions
from q2_featsel.types.fold_scores import FoldScores
from q2_featsel.types.scores import SelectionScores

_SAME_KIND = TypeMatch([Frequency, RelativeFrequency])
# The help lists npfs and lasso first, and variants such as npfs-jmi last.
_SELECTORS = sorted(PRESETS, key=lambda name: (name not in ("npfs", "lasso"), "-" in name))
_CLASSIFIER = Str % Choices(list(CLASSIFIERS))
_SIZE = Int % Range(1, MAX_SIZE, inclusive_end=True)
_CROSS_VALIDATED: Specs = {
    **brief(SHARED),
    **declared(Plan, "fdr"),
    "folds": (declared(Plan)["folds"][0], "Folds of the cross-validation."),
    "repeats": (declared(Plan)["repeats"][0], "Repeats of it, with other folds."),
    "n_permutations": (declared(Plan)["n_permutations"][0], "For the permutation tests."),
}
_SCORES: Specs = {"scores": (SelectionScores, "The held-out AUC or R² of every model and fold.")}
_TABLES: Specs = {
    **brief(TABLE),
    "test_table": (TABLE["table"][0], "A second study to predict."),
}
_COHORTS: Specs = {
    "holdout": (COLUMN, "Hold out each of its values in turn."),
    "test_metadata": (COLUMN, "The outcome in `test_table`."),
    "test_groups": (COLUMN, "The subjects in `test_table`."),
}
_MODEL: Specs = {"model": (model.SignatureModel, "A model from `train`: one readable JSON file.")}
_PREDICTIONS: Specs = {
    "predictions": (
        SampleData[predictions.SignaturePredictions],
        "Each sample's prediction, probabilities and coverage. It can be used as metadata.",
    )
}
_TRUTH: Specs = {
    "metadata": (COLUMN, "The true outcome, where it is known. It adds scores to the page."),
    "groups": (COLUMN, "The samples' subjects, if any has several; for the scores' intervals."),
}
_CITATIONS = ["ambroise2002selection"]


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
        **_CROSS_VALIDATED,
        "selector": (
            Str,
            "npfs finds every marker; lasso and isis find a small set that predicts; jmi ranks 15. "
            "`evaluate` lists all the names.",
        ),
        "n_features": (_SIZE, "Rank this many, and test none."),
        "classifier": (_CLASSIFIER, "The model to score."),
    },
    outputs={
        **brief(SELECTOR_OUTPUTS),
        "filtered_table": (FeatureTable[_SAME_KIND], "The table, cut to the selection."),
        **_SCORES,
        "visualization": (Visualization, "The report."),
    },
    citations=["ditzler2015fizzy", "cai2015type"],
    example=examples.discover,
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
        **_CROSS_VALIDATED,
        "selectors": (
            List[Str % Choices(_SELECTORS)],
            "The selectors to compare. Default: jmi and lasso.",
        ),
        "sizes": (
            List[Int % Range(0, MAX_SIZE, inclusive_end=True)],
            "Numbers of features; 0 leaves it to the selector. Default: 5, 10, 20 and 50.",
        ),
        "classifiers": (
            List[_CLASSIFIER],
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
    outputs={**_SCORES, "visualization": (Visualization, "The scores as tables and figures.")},
    citations=["cai2015type", "ambroise2002selection", "nogueira2018stability"],
    example=examples.evaluate,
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
    outputs=_SCORES,
)

register(
    plugin.visualizers,
    evaluation.performance,
    name="Show the scores of an evaluation",
    description=(
        "The page that `evaluate` makes, from the scores of `evaluate` or `discover`: the "
        "estimate and its baselines, ROC curves, the whole grid, stability and run times."
    ),
    inputs={**_SCORES, **TAXONOMY},
    citations=["cai2015type", "nogueira2018stability"],
    example=examples.performance,
)


register(
    plugin.pipelines,
    pipelines.train,
    name="Train a model that predicts new samples",
    description=(
        "Fits a calibrated model of two classes, several or a number, which `predict` applies to "
        "new samples. Cross-validation repeats the whole training, so the scores describe this "
        "very model. The model is a readable JSON file that holds no sample's values or id. "
        + IN_FULL
    ),
    inputs={**brief(TABLE), **TAXONOMY},
    parameters={
        **_CROSS_VALIDATED,
        "n_features": (_SIZE, declared(SignatureSettings)["n_features"][1]),
        "selector": (
            Str,
            "What chooses the features: 'auto' leaves it to the model, which predicts best. Any "
            "name that `evaluate` lists will do, such as npfs, lasso or jmi.",
        ),
    },
    outputs={
        **_MODEL,
        **_SCORES,
        "visualization": (Visualization, "The weights, the formula and the held-out scores."),
    },
    citations=_CITATIONS,
    example=examples.train,
)

register(
    plugin.pipelines,
    pipelines.predict,
    name="Predict new samples with a trained model",
    description=(
        "Gives each sample a prediction, calibrated probabilities, and a caution if it is unlike "
        "the training samples. No sample affects another's result. With the true outcome, it also "
        "scores the model on these samples."
    ),
    inputs={
        **_MODEL,
        "table": (
            TABLE["table"][0],
            "Counts or proportions, with all their features: not cut down to the model's. "
            "Features are matched by id, and absent ones count as zero.",
        ),
        **TAXONOMY,
    },
    parameters={
        "covariates": (Metadata, "Metadata with the columns that the model was trained with."),
        **_TRUTH,
        "missing_samples": (
            SHARED["missing_samples"][0],
            "Whether to stop, or to leave them unpredicted, when `covariates` lacks some samples.",
        ),
    },
    outputs={**_PREDICTIONS, "visualization": (Visualization, "The predictions, and any scores.")},
    citations=_CITATIONS,
    example=examples.predict,
)

register(
    plugin.visualizers,
    prediction.show_model,
    name="Show a trained model",
    description="The page that `train` makes: the weights, the formula and any held-out scores.",
    inputs={**_MODEL, **_SCORES, **TAXONOMY},
    citations=_CITATIONS,
    example=examples.show_model,
)

register(
    plugin.visualizers,
    prediction.show_predictions,
    name="Show predictions, and score them",
    description="The page that `predict` makes. Use it to add scores once outcomes are known.",
    inputs={**_PREDICTIONS, **_MODEL, **TAXONOMY},
    parameters=_TRUTH,
    citations=_CITATIONS,
    example=examples.show_predictions,
)

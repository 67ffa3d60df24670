"""`train` and `predict`, and their pages."""

from typing import Any

from q2_types.sample_data import SampleData
from qiime2.plugin import Metadata, Str, Visualization

from q2_featsel.methods import pipelines, prediction, training
from q2_featsel.model.settings import SignatureSettings
from q2_featsel.registration import examples
from q2_featsel.registration.evaluation import CROSS_VALIDATED, SCORES, SIZE
from q2_featsel.registration.parameters import (
    COLUMN,
    IN_FULL,
    SHARED,
    TABLE,
    Specs,
    brief,
    declared,
    register,
)
from q2_featsel.registration.plugin import plugin
from q2_featsel.registration.views import TAXONOMY
from q2_featsel.types import model, predictions

MODEL: Specs = {"model": (model.SignatureModel, "A model from `train`: one readable JSON file.")}
PREDICTIONS: Specs = {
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


def _train_on_mice(use: Any, study: dict[str, Any]) -> Any:
    outputs = {"model": "model", "scores": "scores", "visualization": "training"}
    return examples.run(use, "train", outputs, **study, n_features=10, folds=3)


def _predict_mice(use: Any, study: dict[str, Any]) -> tuple[Any, Any]:
    fitted = _train_on_mice(use, study).model
    outputs = {"predictions": "predictions", "visualization": "predicted"}
    return fitted, examples.run(use, "predict", outputs, model=fitted, table=study["table"])[0]


def _train_example(use: Any) -> None:
    fitted = _train_on_mice(use, examples.mouse_study(use)).model
    fitted.assert_has_line_matching("model.json", r'.*"label": "AUC", "score": (0\.9|1\.0).*')


def _show_model_example(use: Any) -> None:
    fitted, scores, _ = _train_on_mice(use, examples.mouse_study(use))
    examples.show(use, "show_model", "named", model=fitted, scores=scores)


def _predict_example(use: Any) -> None:
    _, predicted = _predict_mice(use, examples.mouse_study(use))
    predicted.assert_has_line_matching("predictions.tsv", r"PM1\.20071211\tLF/PP\t.*")


def _show_predictions_example(use: Any) -> None:
    study = examples.mouse_study(use)
    fitted, predicted = _predict_mice(use, study)
    inputs = {"predictions": predicted, "model": fitted, "metadata": study["metadata"]}
    (page,) = examples.run(use, "show_predictions", {"visualization": "scored"}, **inputs)
    page.assert_output_type("Visualization")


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
        **CROSS_VALIDATED,
        "n_features": (SIZE, declared(SignatureSettings)["n_features"][1]),
        "selector": (
            Str,
            "What chooses the features: 'auto' leaves it to the model, which predicts best. Any "
            "name that `evaluate` lists will do, such as npfs, lasso or jmi.",
        ),
    },
    outputs={
        **MODEL,
        **SCORES,
        "visualization": (Visualization, "The weights, the formula and the held-out scores."),
    },
    citations=_CITATIONS,
    examples={"mouse_diet": _train_example},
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
        **MODEL,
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
    outputs={**PREDICTIONS, "visualization": (Visualization, "The predictions, and any scores.")},
    citations=_CITATIONS,
    examples={"mouse_diet": _predict_example},
)

register(
    plugin.visualizers,
    training.show_model,
    name="Show a trained model",
    description="The page that `train` makes: the weights, the formula and any held-out scores.",
    inputs={**MODEL, **SCORES, **TAXONOMY},
    citations=_CITATIONS,
    examples={"mouse_diet": _show_model_example},
)

register(
    plugin.visualizers,
    prediction.show_predictions,
    name="Show predictions, and score them",
    description="The page that `predict` makes. Use it to add scores once outcomes are known.",
    inputs={**PREDICTIONS, **MODEL, **TAXONOMY},
    parameters=_TRUTH,
    citations=_CITATIONS,
    examples={"mouse_diet": _show_predictions_example},
)

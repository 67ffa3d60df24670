"""`train` and `predict`, and their pages."""

from typing import Any

import biom
import pandas as pd
import qiime2

from q2_featsel.errors import InputError
from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE, Plan
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.console import tell
from q2_featsel.methods.evaluation import fan_out
from q2_featsel.methods.intake import Request, as_series
from q2_featsel.model.settings import SignatureSettings
from q2_featsel.types.model import SignatureModelFormat, read_model, write_model
from q2_featsel.types.predictions import Predicted, PredictionRun


def train(ctx: Any, request: Request) -> tuple[Any, ...]:
    from q2_featsel.model.training import train_signature
    from q2_featsel.visualizers.text.model import with_scores

    settings = SignatureSettings(**request.settings_for(SignatureSettings))
    settings.check_settings()
    grid = [settings.selector], [settings.n_features or OWN_SIZE], [WEIGHTED_RIDGE]
    # Under Parsl the folds run while the model is fitted here.
    scores = fan_out(ctx, request, Plan(*grid, **request.settings_for(Plan)))
    model = train_signature(request.study, settings, settings.random_state)

    held_out = scores.view(Scores)
    tell([*held_out.record.notices(), *held_out.record.fold_notes, *model.training.notes])
    artifact = ctx.make_artifact("SignatureModel", write_model(with_scores(model, held_out)))
    (page,) = ctx.get_action("featsel", "show_model")(artifact, scores, **request.given("taxonomy"))
    return artifact, scores, page


def show_model(
    output_dir: str,
    model: SignatureModelFormat,
    scores: Scores = None,  # type: ignore[assignment]
    taxonomy: pd.Series = None,
) -> None:
    from q2_featsel.evaluation.comparison import check_same_training
    from q2_featsel.visualizers.pages.training import write_training

    fitted = read_model(model)
    if scores is not None:
        check_same_training(scores, fitted)
    write_training(output_dir, fitted, scores, taxonomy)


def predict(ctx: Any, request: Request) -> tuple[Any, ...]:
    from q2_featsel.model.model_file import model_digest
    from q2_featsel.model.new_samples import NewSamples, prediction_table
    from q2_featsel.model.reference import is_among
    from q2_featsel.visualizers.pages.predictions import cautions

    arguments = request.arguments
    model = read_model(arguments["model"].view(SignatureModelFormat))
    table, covariates = arguments["table"].view(biom.Table), arguments["covariates"]
    samples = NewSamples.read(
        model,
        table.matrix_data.T,
        None if covariates is None else covariates.to_dataframe(),
        sample_ids=pd.Index(table.ids("sample"), dtype=object),
        feature_ids=pd.Index(table.ids("observation"), dtype=object),
        missing_samples=arguments["missing_samples"],
    )
    absent = model.feature_ids[~is_among(model.feature_ids, samples.feature_ids)]
    run = PredictionRun(model_digest(model), bool(model.outcome.classes), list(map(str, absent)))
    predicted = Predicted(prediction_table(model, samples), run)
    tell(cautions(model, predicted))
    artifact = ctx.make_artifact("SampleData[SignaturePredictions]", predicted)
    shown = request.given("model", "taxonomy", "metadata", "groups")
    (page,) = ctx.get_action("featsel", "show_predictions")(artifact, **shown)
    return artifact, page


def show_predictions(
    output_dir: str,
    predictions: Predicted,
    model: SignatureModelFormat,
    taxonomy: pd.Series = None,
    metadata: qiime2.MetadataColumn = None,
    groups: qiime2.MetadataColumn = None,
) -> None:
    from q2_featsel.evaluation.new_samples import score_new_samples
    from q2_featsel.evaluation.spread import spread_of
    from q2_featsel.model.model_file import model_digest
    from q2_featsel.visualizers.pages.predictions import write_predictions

    fitted, scores = read_model(model), None
    if model_digest(fitted) != predictions.run.model_digest:
        raise InputError("Another model made these predictions. Give the one that `predict` had.")
    if metadata is not None:
        subjects = None if groups is None else as_series(groups)
        scores = score_new_samples(fitted, predictions.samples, as_series(metadata), subjects)
    spread = spread_of(fitted.family, predictions.samples, scores)
    write_predictions(output_dir, fitted, predictions, spread, scores, taxonomy)

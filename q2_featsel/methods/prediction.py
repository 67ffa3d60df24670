"""`predict`, and the page of its predictions."""

from typing import Any

import biom
import pandas as pd
import qiime2

from q2_featsel.errors import InputError
from q2_featsel.methods.console import tell
from q2_featsel.methods.intake import Request, as_series
from q2_featsel.types.model import SignatureModelFormat, read_model
from q2_featsel.types.predictions import Predicted, PredictionRun


def predict(ctx: Any, request: Request) -> tuple[Any, ...]:
    from q2_featsel.model.model_file import model_digest
    from q2_featsel.model.new_samples import NewSamples
    from q2_featsel.model.prediction_table import prediction_table
    from q2_featsel.model.reference import is_among
    from q2_featsel.visualizers.text.predictions import cautions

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

"""`train`, and the page of a model with its scores."""

from typing import Any

import pandas as pd

from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE, Plan
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.console import tell
from q2_featsel.methods.evaluation import fan_out
from q2_featsel.methods.intake import Request
from q2_featsel.model.settings import SignatureSettings
from q2_featsel.types.model import SignatureModelFormat, read_model, write_model


def train(ctx: Any, request: Request) -> tuple[Any, ...]:
    from q2_featsel.model.training import train_signature
    from q2_featsel.visualizers.text.training import with_scores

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

"""`train`, and the page of a model with its scores."""

from typing import Any

import pandas as pd

from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE, Plan
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.console import announce
from q2_featsel.methods.evaluation import fan_out
from q2_featsel.methods.intake import Request
from q2_featsel.model.settings import SignatureSettings
from q2_featsel.model.signature import SignatureModel


def train(ctx: Any, request: Request) -> tuple[Any, ...]:
    from q2_featsel.model.training import train_signature
    from q2_featsel.preprocessing.preparation import choose_rows, prepare
    from q2_featsel.visualizers.text.performance import held_out_scores, methods_sentences

    settings = SignatureSettings(**request.settings_for(SignatureSettings))
    settings.check_settings()
    (study, level), seed = choose_rows(request.study, settings), settings.random_state
    model = train_signature(prepare(study, settings, seed), settings, seed, level)

    grid = [settings.selector], [settings.n_features or OWN_SIZE], [WEIGHTED_RIDGE]
    scores = fan_out(ctx, request, Plan(*grid, **request.settings_for(Plan)))
    held_out = scores.view(Scores)
    announce(held_out.record)
    model = model.with_scores(held_out_scores(held_out), methods_sentences(held_out))
    artifact = ctx.make_artifact("SignatureModel", model)
    (page,) = ctx.get_action("featsel", "show_model")(artifact, scores, **request.given("taxonomy"))
    return artifact, scores, page


def show_model(
    output_dir: str,
    model: SignatureModel,
    scores: Scores = None,  # type: ignore[assignment]
    taxonomy: pd.Series = None,
) -> None:
    from q2_featsel.visualizers.pages.training import write_training

    write_training(output_dir, model, scores, taxonomy)

"""The page of `train`: the model, and how well it predicted held-out samples."""

import pandas as pd

from q2_featsel.evaluation.scores import Scores
from q2_featsel.model.signature import SignatureModel
from q2_featsel.visualizers.figures.model import model_sections
from q2_featsel.visualizers.figures.performance import signature_section
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.text.answer import opening_section, subject
from q2_featsel.visualizers.text.conditions import conditions_section, depth_cautions
from q2_featsel.visualizers.text.performance import (
    added_value_sentence,
    estimate_sentence,
    estimate_tile,
    methods_sentences,
)
from q2_featsel.visualizers.text.references import References
from q2_featsel.visualizers.text.training import fitting_paragraph, model_sentence
from q2_featsel.wording import quoted


def write_training(
    output_dir: str, model: SignatureModel, scores: Scores | None, taxonomy: pd.Series | None
) -> None:
    answer, methods, references = [model_sentence(model)], [fitting_paragraph(model)], References()
    tiles = {"features": f"{len(model.features):,}", "samples": f"{model.training.n_samples:,}"}
    sections, cautions, subtitle = model_sections(model, taxonomy), [], quoted(model.outcome.name)
    if scores is not None:
        if model.features:
            answer += [estimate_sentence(scores), added_value_sentence(scores)]
            tiles |= [estimate_tile(scores)]
        methods.append(methods_sentences(scores, references.cite))
        cautions, subtitle = depth_cautions(scores.record), subject(scores.record)
        performance = signature_section(scores, has_signature=bool(model.features))
        sections += [performance, conditions_section(scores.record)]
    opening = opening_section(" ".join(filter(None, answer)), cautions, tiles)
    write_page(
        output_dir, "Signature model", [opening, *sections, references.section(*methods)], subtitle
    )

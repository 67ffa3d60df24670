"""The two pages that show a signature in its table: the differences alone, and the whole report."""

import pandas as pd

from q2_featsel.evaluation.scores import Scores
from q2_featsel.selectors.record import Details, SelectionRun
from q2_featsel.stats.distributions import Distributions
from q2_featsel.stats.effect_names import EFFECT_SIZE, FOLD_CHANGE
from q2_featsel.visualizers.figures.cohorts import cohorts_section
from q2_featsel.visualizers.figures.covariates import covariates_section
from q2_featsel.visualizers.figures.differences import figures_sentence
from q2_featsel.visualizers.figures.distributions import boxes_figure, heatmap_figure
from q2_featsel.visualizers.figures.effects import effects_figures
from q2_featsel.visualizers.figures.performance import signature_section
from q2_featsel.visualizers.figures.subjects import subjects_section
from q2_featsel.visualizers.figures.supplement import all_features_file, markers_table
from q2_featsel.visualizers.figures.tree import tree_figures
from q2_featsel.visualizers.figures.volcano import volcano_figures
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.pages.summary import chance_parts
from q2_featsel.visualizers.parts import Paragraph, Part, Section
from q2_featsel.visualizers.signature import Markers, is_study_of
from q2_featsel.visualizers.text import answer, conditions, methods, performance
from q2_featsel.visualizers.text.next_steps import next_steps_section
from q2_featsel.visualizers.text.references import References
from q2_featsel.wording import count, quoted


def write_differences(output_dir: str, markers: Markers, run: SelectionRun | None) -> None:
    shown, cautions = markers.study.describe(), list(markers.cautions)
    # Whose effects the markers have: the run's, or those of the study on this page.
    source = run if run is not None and is_study_of(run, markers.study) else shown
    if run is None:
        verdict, facts = "", conditions.conditions_section(shown)
        remedy = "These facts are about this page; give the details for the rest."
        facts = Section(facts.title, [*facts.parts, conditions.unknown_conditions(remedy)])
    else:
        verdict, facts = answer.verdict(run), conditions.conditions_section(run, run.features)
        cautions += conditions.depth_cautions(run)
        if source is not run:
            cautions.append(
                f"The selection was made for {quoted(run.outcome.name)} on "
                f"{count(run.samples.used, 'sample')}, as described at the end. The figure "
                f"and table show {answer.subject(shown)}."
            )
    if markers.features.empty and not markers.cautions:
        verdict = f"{verdict} No feature was selected, so there are no differences to draw.".strip()
    presentation, adjusted = presentation_of(shown.outcome), conditions.adjusted_for(run or shown)
    sections = [answer.opening_section(verdict, cautions)]
    if not markers.features.empty:
        sections += [
            Section("", presentation.differences(markers, adjusted)),
            Section("Sample by sample", presentation.sample_figures(markers)),
            Section("Effects", [markers_table(markers.features, source)]),
        ]
    title = presentation.differences_title
    write_page(output_dir, title, [*sections, facts], answer.subject(shown))


def write_report(
    output_dir: str,
    markers: Markers,
    spread: Distributions,
    details: Details,
    scores: Scores | None,
    taxonomy: pd.Series | None,
) -> None:
    run, features, references = details.run, markers.features, References()
    presentation = presentation_of(run.outcome)
    paragraphs = [methods.selection_paragraph(run, references.cite)]
    weighting = conditions.group_weighting(run, markers.statistics.within_groups)
    effects: list[Part] = [*effects_figures(features, run, markers.n_shown, weighting)]
    volcano = volcano_figures(details, taxonomy)
    about: list[str] = []
    observed: list[Section] = []
    spreads: list[Section] = []
    if effects or volcano:
        has_effect_size = EFFECT_SIZE in details.features
        about.append(methods.effects_sentences(run, references.cite, weighting, has_effect_size))
    if not features.empty:
        about.append(figures_sentence(markers, presentation.differences_name))
        differences = presentation.differences(markers, conditions.adjusted_for(run))
        observed = [
            Section(presentation.differences_title, differences),
            Section("Sample by sample", presentation.sample_figures(markers)),
        ]
        spreads = [
            Section("Distribution and prevalence", [boxes_figure(markers, spread, presentation)]),
            Section("Heatmap", [heatmap_figure(markers, spread, presentation)]),
        ]
        effects.append(markers_table(features, run))
        if FOLD_CHANGE not in {name.partition(":")[0] for name in features}:
            again = f"Version {run.version} recorded no effects: run the selection again for them."
            effects.append(Paragraph(again, "aside"))
    paragraphs += [" ".join(about)] if about else []
    scored = []
    if scores is not None:
        paragraphs.append(performance.methods_sentences(scores, references.cite))
        scored = [signature_section(scores, has_signature=run.n_selected > 0)]

    sections = [
        _opening(markers, run, scores),
        next_steps_section(run),
        Section("Markers", effects),
        *observed,
        cohorts_section(details, features, taxonomy),
        covariates_section(features, run, markers.n_shown),
        subjects_section(markers, spread, run),
        Section("All features", [*volcano, all_features_file(details.features, taxonomy)]),
        Section("Taxonomy", tree_figures(features, run)),
        *spreads,
        *scored,
        Section("Against chance", chance_parts(run)[:1]),
        conditions.conditions_section(run, run.features),
        references.section(*paragraphs, methods.settings_paragraph(run)),
    ]
    write_page(output_dir, "Feature selection report", sections, answer.subject(run))


def _opening(markers: Markers, run: SelectionRun, scores: Scores | None) -> Section:
    highlights, figures = answer.highlights(run.outcome, markers.features), answer.key_figures(run)
    sentences = [answer.verdict(run), highlights, answer.resting_sentence(run)]
    # The folds may select a few features by chance, but that makes no signature to score.
    if scores is not None and run.n_selected:
        sentences.append(performance.estimate_sentence(scores))
        sentences.append(performance.added_value_sentence(scores))
        figures |= [performance.estimate_tile(scores)]
    cautions = [*markers.cautions, *conditions.depth_cautions(run)]
    return answer.opening_section(" ".join(filter(None, sentences)), cautions, figures)

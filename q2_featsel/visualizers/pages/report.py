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
from q2_featsel.visualizers.outcomes.kinds import presentation_of
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.pages.summary import chance_parts
from q2_featsel.visualizers.parts import Paragraph, Part, Section
from q2_featsel.visualizers.signature import Markers, is_study_of
from q2_featsel.visualizers.text.answer import (
    highlights,
    key_figures,
    opening_section,
    resting_sentence,
    subject,
    verdict,
)
from q2_featsel.visualizers.text.conditions import (
    adjusted_for,
    conditions_section,
    depth_cautions,
    group_weighting,
    unknown_conditions,
)
from q2_featsel.visualizers.text.methods import (
    effects_sentences,
    selection_paragraph,
    settings_paragraph,
)
from q2_featsel.visualizers.text.next_steps import next_steps_section
from q2_featsel.visualizers.text.performance import (
    added_value_sentence,
    estimate_sentence,
    estimate_tile,
    methods_sentences,
)
from q2_featsel.visualizers.text.references import References
from q2_featsel.wording import count, quoted


def write_differences(
    output_dir: str, markers: Markers, run: SelectionRun | None, n_shown: int
) -> None:
    shown, cautions = markers.study.describe(), list(markers.cautions)
    # Whose effects the markers have: the run's, or those of the study on this page.
    source = run if run is not None and is_study_of(run, markers.study) else shown
    if run is None:
        answer, conditions = "", conditions_section(shown)
        remark = unknown_conditions(
            "These facts are about this page; give the details for the rest."
        )
        conditions = Section(conditions.title, [*conditions.parts, remark])
    else:
        answer, conditions = verdict(run), conditions_section(run, run.features)
        cautions += depth_cautions(run)
        if source is not run:
            cautions.append(
                f"The selection was made for {quoted(run.outcome.name)} on "
                f"{count(run.samples.used, 'sample')}, as described at the end. The figure "
                f"and table show {subject(shown)}."
            )
    if markers.features.empty and not markers.cautions:
        answer = f"{answer} No feature was selected, so there are no differences to draw.".strip()
    presentation, sections = presentation_of(shown.outcome), [opening_section(answer, cautions)]
    if not markers.features.empty:
        sections += [
            Section("", presentation.differences(markers, n_shown, adjusted_for(run or shown))),
            Section("Sample by sample", presentation.sample_figures(markers)),
            Section("Effects", [markers_table(markers.features, source)]),
        ]
    write_page(output_dir, presentation.differences_title, [*sections, conditions], subject(shown))


def write_report(
    output_dir: str,
    markers: Markers,
    spread: Distributions,
    details: Details,
    scores: Scores | None,
    taxonomy: pd.Series | None,
    n_shown: int,
) -> None:
    run, features, references = details.run, markers.features, References()
    presentation = presentation_of(run.outcome)
    answer = [verdict(run), highlights(run.outcome, features), resting_sentence(run)]
    figures = key_figures(run)
    methods = [selection_paragraph(run, references.cite)]
    weighting = group_weighting(run, markers.statistics.within_groups)
    effects: list[Part] = [*effects_figures(features, run, n_shown, weighting)]
    volcano = volcano_figures(details, taxonomy)
    about: list[str] = []
    observed: list[Section] = []
    spreads: list[Section] = []
    if effects or volcano:
        has_effect_size = EFFECT_SIZE in details.features
        about.append(effects_sentences(run, references.cite, weighting, has_effect_size))
    if not features.empty:
        about.append(figures_sentence(markers, presentation.differences_name))
        differences = presentation.differences(markers, n_shown, adjusted_for(run))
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
    methods += [" ".join(about)] if about else []
    performance = []
    if scores is not None:
        # The folds may select a few features by chance, but that makes no signature to score.
        if run.n_selected:
            answer += [estimate_sentence(scores), added_value_sentence(scores)]
            figures |= [estimate_tile(scores)]
        methods.append(methods_sentences(scores, references.cite))
        performance = [signature_section(scores, has_signature=run.n_selected > 0)]

    sections = [
        opening_section(
            " ".join(filter(None, answer)), [*markers.cautions, *depth_cautions(run)], figures
        ),
        next_steps_section(run),
        Section("Markers", effects),
        *observed,
        cohorts_section(details, features, taxonomy),
        covariates_section(features, run, n_shown),
        subjects_section(markers, spread, run),
        Section("All features", [*volcano, all_features_file(details.features, taxonomy)]),
        Section("Taxonomy", tree_figures(features, run)),
        *spreads,
        *performance,
        Section("Against chance", chance_parts(run)[:1]),
        conditions_section(run, run.features),
        references.section(*methods, settings_paragraph(run)),
    ]
    write_page(output_dir, "Feature selection report", sections, subject(run))

"""The two pages that show a signature in its table: the differences alone, and the whole report."""

from q2_featsel.evaluation.scores import Scores
from q2_featsel.selectors.record import Details, SelectionRun
from q2_featsel.visualizers.figures.differences import (
    differences_section,
    figures_sentence,
)
from q2_featsel.visualizers.figures.distributions import (
    distributions_section,
    heatmap_section,
    scatter_section,
)
from q2_featsel.visualizers.figures.performance import signature_section
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.pages.summary import chance_parts
from q2_featsel.visualizers.parts import Section
from q2_featsel.visualizers.signature import Markers
from q2_featsel.visualizers.text.answer import (
    highlights,
    key_figures,
    opening_section,
    subject,
    verdict,
)
from q2_featsel.visualizers.text.conditions import (
    adjusted_for,
    conditions_section,
    depth_cautions,
    unknown_conditions,
)
from q2_featsel.visualizers.text.methods import selection_paragraph, settings_paragraph
from q2_featsel.visualizers.text.performance import (
    headline_sentence,
    headline_tile,
    methods_sentences,
)
from q2_featsel.visualizers.text.references import References
from q2_featsel.wording import count, quoted


def write_differences(
    output_dir: str, markers: Markers, run: SelectionRun | None, n_shown: int
) -> None:
    shown, cautions = markers.study.describe(), list(markers.cautions)
    if run is None:
        answer, conditions = "", conditions_section(shown)
        remark = unknown_conditions(
            "These facts are about this page; give the details for the rest."
        )
        conditions = Section(conditions.title, [*conditions.parts, remark])
    else:
        answer, conditions = verdict(run), conditions_section(run, run.features)
        cautions += depth_cautions(run)
        if shown.outcome != run.outcome or shown.samples.used != run.samples.used:
            cautions.append(
                f"The selection was made for {quoted(run.outcome.name)} on "
                f"{count(run.samples.used, 'sample')}, as described at the end. The figure "
                f"and table show {subject(shown)}."
            )
    if markers.features.empty and not markers.cautions:
        answer = f"{answer} No feature was selected, so there are no differences to draw.".strip()
    differences = differences_section(markers, n_shown, adjusted_for(run or shown))
    sections = [
        opening_section(answer, cautions),
        Section("", differences.parts),
        scatter_section(markers),
        conditions,
    ]
    write_page(output_dir, differences.title, sections, subject(shown))


def write_report(
    output_dir: str, markers: Markers, details: Details, scores: Scores | None, n_shown: int
) -> None:
    run, references = details.run, References()
    answer, figures = [verdict(run), highlights(run.outcome, markers.features)], key_figures(run)
    methods = [selection_paragraph(run, references.cite)]
    if not markers.features.empty:
        methods[0] += f" {figures_sentence(markers)}"
    performance = []
    # The folds may select a few features by chance, but there is no signature to score.
    if scores is not None and run.n_selected:
        answer.append(headline_sentence(scores))
        figures |= [headline_tile(scores)]
        methods.append(methods_sentences(scores, references.cite))
        performance = [signature_section(scores)]

    sections = [
        opening_section(" ".join(answer), [*markers.cautions, *depth_cautions(run)], figures),
        differences_section(markers, n_shown, adjusted_for(run)),
        scatter_section(markers),
        distributions_section(markers),
        heatmap_section(markers),
        *performance,
        Section("Against chance", chance_parts(run)[:1]),
        conditions_section(run, run.features),
        references.section(*methods, settings_paragraph(run)),
    ]
    write_page(output_dir, "Feature selection report", sections, subject(run))

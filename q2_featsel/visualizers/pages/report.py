"""The two pages that show a signature in its table: the differences alone, and the whole report."""

from q2_featsel.evaluation.scores import Scores
from q2_featsel.visualizers.figures.differences import (
    differences_section,
    figures_sentence,
    rank_correlations,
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
    Run,
    conditions_section,
    depth_cautions,
    is_adjusted,
    unknown_conditions,
)
from q2_featsel.visualizers.text.methods import selection_paragraph
from q2_featsel.visualizers.text.performance import (
    headline_sentence,
    headline_tile,
    methods_sentences,
)
from q2_featsel.visualizers.text.references import References
from q2_featsel.wording import count, quoted


def write_differences(output_dir: str, markers: Markers, run: Run | None, n_shown: int) -> None:
    study = markers.study
    shown = {
        "outcome": study.outcome.describe(),
        "samples": {"used": len(study.rows), "left_out": study.left_out},
        "adjusted": {key: study.design.description[key] for key in ("groups", "n_groups")},
        "notes": study.notes,
    }
    conditions, cautions = conditions_section(run or shown), list(markers.cautions)
    if run is None:
        answer = ""
        remark = unknown_conditions(
            "These facts are about this page; give the details for the rest."
        )
        conditions = Section(conditions.title, [*conditions.parts, remark])
    else:
        answer = verdict(run)
        cautions += depth_cautions(run)
        if shown["outcome"] != run["outcome"] or len(study.rows) != run["samples"]["used"]:
            cautions.append(
                f"The selection was made for {quoted(run['outcome']['name'])} on "
                f"{count(run['samples']['used'], 'sample')}, as described at the end. The figure "
                f"and table show {subject(shown)}."
            )
    if markers.features.empty and not markers.cautions:
        answer = f"{answer} No feature was selected, so there are no differences to draw.".strip()
    differences = differences_section(markers, n_shown, run is not None and is_adjusted(run))
    sections = [
        opening_section(answer, cautions),
        Section("", differences.parts),
        scatter_section(markers),
        conditions,
    ]
    write_page(output_dir, differences.title, sections, subject(shown))


def write_report(
    output_dir: str, markers: Markers, run: Run, scores: Scores | None, n_shown: int
) -> None:
    features = markers.features
    if not run["outcome"]["classes"]:
        # The sentence must agree with the figure, which shows rank correlations.
        features = features.assign(correlation=rank_correlations(markers))
    answer, figures = [verdict(run), highlights(run, features)], key_figures(run)
    references = References()
    methods = [selection_paragraph(run, references.cite)]
    if not markers.features.empty:
        methods[0] += f" {figures_sentence(markers)}"
    performance = []
    if scores is not None:
        answer.append(headline_sentence(scores))
        figures |= [headline_tile(scores)]
        methods.append(methods_sentences(scores, references.cite))
        performance = [signature_section(scores)]

    sections = [
        opening_section(" ".join(answer), [*markers.cautions, *depth_cautions(run)], figures),
        differences_section(markers, n_shown, is_adjusted(run)),
        scatter_section(markers),
        distributions_section(markers),
        heatmap_section(markers),
        *performance,
        Section("Against chance", chance_parts(run)[: 1 if run["n_selected"] else None]),
        conditions_section(run),
        references.section(*methods),
    ]
    write_page(output_dir, "Feature selection report", sections, subject(run))

"""What a result rests on: the samples used and left out, and what was adjusted for."""

import pandas as pd

from q2_featsel.selectors.record import FeatureCounts
from q2_featsel.study.record import Adjustments, StudyRecord
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Facts, Notes, Paragraph, Part, Section, Table
from q2_featsel.wording import count, listed, quoted


def conditions_section(record: StudyRecord, features: FeatureCounts | None = None) -> Section:
    facts = {
        "Outcome": presentation_of(record.outcome).description(),
        "Samples used": f"{record.samples.used:,}",
        "Samples left out": " ".join(record.samples.left_out_sentences()) or "None",
    }
    if level := record.adjusted.level:
        facts["Rows of the table"] = level.summary
    if features:
        facts["Features eligible"] = f"{features.eligible:,} of {features.total:,}"
        if features.eligible < features.total:
            facts["Features eligible"] += "; the others are absent, constant or too rare"
    parts: list[Part] = [Facts(facts | _adjustments(record.adjusted)), Notes(record.notes)]
    if left_out := record.samples.left_out:
        rows = [(sample, reason) for reason, ids in left_out.items() for sample in ids]
        samples = pd.DataFrame(rows, columns=["Sample ID", "Reason"])
        parts.append(Table("left-out", "Samples left out", samples, folded_rows=5))
    return Section("Left out and adjusted", parts)


def unknown_conditions(remedy: str) -> Paragraph:
    return Paragraph(
        f"An importance does not record what its selection left out or adjusted for. {remedy}",
        "aside",
    )


def adjusted_for(record: StudyRecord) -> str:
    """What the selection allowed for that plain relative abundances do not, or ""."""
    depth = ["sequencing depth"] if record.adjusted.depth.corrected else []
    return listed([*map(quoted, record.adjusted.columns()), *depth], 6)


def group_weighting(record: StudyRecord, within: bool) -> str:
    """How the effects treat repeated measures, to follow "the effects"; or ""."""
    if not (groups := record.adjusted.groups):
        return ""
    if within:
        return f"compare samples within each {quoted(groups)}"
    return f"weigh each {quoted(groups)} alike"


def depth_cautions(record: StudyRecord) -> list[str]:
    return [record.adjusted.depth.summary] if record.adjusted.depth.suspect else []


def _adjustments(adjusted: Adjustments) -> dict[str, str]:
    groups = "None given: every sample counts as independent."
    if adjusted.groups and adjusted.n_groups:
        order = f", in order of {quoted(adjusted.time)}" if adjusted.time else ""
        groups = (
            f"Samples that share {quoted(adjusted.groups)} were kept together "
            f"({count(adjusted.n_groups, 'group')}){order}."
        )
        if adjusted.time_adjusted:
            groups += " Drift that groups share at one time was adjusted for in tests and effects."
        elif adjusted.time_adjusted is not None:
            groups += (
                " Drift over that time cannot be told from the outcome, so it stays in. In a trial"
                " with a control arm, give the visit as the time, not the date."
            )
    names = listed(map(quoted, adjusted.covariates))
    cohorts = {"Cohorts": f"By {quoted(adjusted.cohorts)}."} if adjusted.cohorts else {}
    return {
        "Repeated measures": groups,
        **cohorts,
        "Covariates": f"Adjusted for {names}." if names else "None adjusted for.",
        "Sequencing depth": adjusted.depth.summary,
    }

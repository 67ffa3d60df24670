"""What a result rests on: the samples used and left out, and what was adjusted for."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from q2_featsel.visualizers.parts import Facts, Notes, Paragraph, Part, Section, Table
from q2_featsel.wording import count, listed, quoted

Run = Mapping[str, Any]

TITLE = "Left out and adjusted"


def conditions_section(run: Run) -> Section:
    """`run` is a selection's record, or a mapping with its `outcome`, `samples` and `adjusted`."""
    left_out = run["samples"]["left_out"]
    reasons = [f"{reason}: {count(len(ids), 'sample')}." for reason, ids in left_out.items()]
    facts = {
        "Outcome": _outcome(run["outcome"]),
        "Samples used": f"{run['samples']['used']:,}",
        "Samples left out": " ".join(reasons) or "None",
    }
    if features := run.get("features"):
        facts["Features eligible"] = f"{features['eligible']:,} of {features['total']:,}"
        if features["eligible"] < features["total"]:
            facts["Features eligible"] += "; the others are absent, constant or too rare"
    parts: list[Part] = [Facts(facts | _adjustments(run["adjusted"])), Notes(run.get("notes", []))]
    if left_out:
        rows = [(sample, reason) for reason, ids in left_out.items() for sample in ids]
        samples = pd.DataFrame(rows, columns=["Sample ID", "Reason"])
        parts.append(Table("left-out", "Samples left out", samples, folded_rows=5))
    return Section(TITLE, parts)


def unknown_conditions(remedy: str) -> Paragraph:
    return Paragraph(
        f"An importance does not record what its selection left out or adjusted for. {remedy}",
        "aside",
    )


def is_adjusted(run: Run) -> bool:
    """Whether the selection saw something other than the plain relative abundances."""
    adjusted = run["adjusted"]
    return bool(adjusted.get("covariates") or adjusted.get("depth", {}).get("corrected"))


def depth_cautions(run: Run) -> list[str]:
    depth = run["adjusted"].get("depth", {})
    return [depth["summary"]] if depth.get("suspect") else []


def _outcome(outcome: Run) -> str:
    sizes = zip(outcome["classes"], outcome["class_sizes"], strict=True)
    classes = [f"{label} ({count(size, 'sample')})" for label, size in sizes]
    if not classes:
        return f"{quoted(outcome['name'])}, a number"
    return f"{quoted(outcome['name'])}: {listed(classes)}. The first is the reference."


def _adjustments(adjusted: Run) -> dict[str, str]:
    groups = "None given: every sample counts as independent."
    if adjusted["groups"]:
        order = f", in order of {quoted(adjusted['time'])}" if adjusted.get("time") else ""
        groups = (
            f"Samples that share {quoted(adjusted['groups'])} were kept together "
            f"({count(adjusted['n_groups'], 'group')}){order}."
        )
    facts = {"Repeated measures": groups}
    if "covariates" in adjusted:
        names = listed(map(quoted, adjusted["covariates"]))
        facts["Covariates"] = f"Adjusted for {names}." if names else "None adjusted for."
    if "depth" in adjusted:
        facts["Sequencing depth"] = adjusted["depth"]["summary"]
    return facts

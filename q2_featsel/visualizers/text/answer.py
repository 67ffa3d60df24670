"""A selection's result in plain sentences, claiming no more than the run tested."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from q2_featsel.selectors.catalogue import ConfiguredSelector
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.stats.effect_names import column
from q2_featsel.study.record import OutcomeRecord, StudyRecord
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Facts, Paragraph, Part, Section
from q2_featsel.visualizers.text.columns import PARTS
from q2_featsel.wording import count, listed, quoted

_NAMED = 3
_NO_SIDE = "with no steady trend"
_EACH = {2: "both ", 3: "all "}


def opening_section(
    answer: str, cautions: Sequence[str] = (), figures: dict[str, str] | None = None
) -> Section:
    parts: list[Part] = [Paragraph(answer, "answer")] if answer else []
    parts += [Paragraph(text, "caution") for text in cautions]
    return Section("", [*parts, Facts(figures, "tiles")] if figures else parts)


def subject(record: StudyRecord) -> str:
    """What the run was about, to stand under a page's title."""
    facts = [presentation_of(record.outcome).subject(), count(record.samples.used, "sample")]
    if isinstance(record, SelectionRun):
        facts.append(ConfiguredSelector.of_run(record).display_name.removeprefix("the "))
    return " · ".join(facts)


def verdict(run: SelectionRun) -> str:
    """The first sentence: how many features, and on what evidence."""
    n_selected, test, outcome = run.n_selected, run.curves.global_test, quoted(run.outcome.name)
    pool = count(run.features.eligible, "feature")
    method = ConfiguredSelector.of_run(run).display_name
    if names := run.adjusted.covariates:
        outcome += f" (allowing for {listed(map(quoted, names), 3)})"
    if n_selected == 0:
        if not run.tested:
            return f"With these settings, {method} kept none of {pool} for {outcome}."
        if test and test.passed:
            return (
                f"No single feature is selected, though the table as a whole is linked to "
                f"{outcome} (global permutation test, p = {test.p_value:.2g})."
            )
        if test and not test.could_pass:
            return f"This study is too small to test any of {pool} against {outcome}."
        return f"Nothing stands out from chance: none of {pool} is reliably linked to {outcome}."
    if not run.tested:
        return (
            f"Ranked, not tested: {'these are the' if n_selected > 1 else 'this is the'} best "
            f"{n_selected:,} of {pool} for {outcome} by {method}, which would also give a list "
            "for pure noise."
        )
    if test is None:
        return (
            f"For {outcome}, {method} kept {n_selected:,} of {pool} with no permutation test, by "
            "a rule that may also select features from pure noise."
        )
    if fdr := run.settings.get("fdr"):
        return (
            f"{n_selected:,} of {pool} {'are' if n_selected > 1 else 'is'} linked to {outcome} "
            f"beyond chance, at an estimated false discovery rate of at most {100 * fdr:g}%."
        )
    return (
        f"The table is linked to {outcome} beyond chance, and {method} keeps {n_selected:,} of "
        f"{pool} to describe that link."
    )


def highlights(outcome: OutcomeRecord, features: pd.DataFrame) -> str:
    """The second sentence. `features` are the selected ones, best first, named and summarised."""
    if features.empty:
        return "That does not show there is no effect: a weak one may need more samples."
    best = features.iloc[:_NAMED]
    trends = presentation_of(outcome).side_phrases(best).astype(object)
    by_trend = best["label"].groupby(trends.where(trends.notna(), _NO_SIDE), sort=False)
    *first, last = (
        f"{listed(labels)}, {_EACH.get(len(labels), '')}{trend}" for trend, labels in by_trend
    )
    phrases = "; ".join([*first, f"and {last}"]) if first else last
    opening = "They are" if len(features) > 1 else "It is"
    opening = "The three ranked highest are" if len(features) > _NAMED else opening
    sentences = f"{opening} {phrases}."
    if opposed := listed(best["label"][_both_ways(best, outcome)]):
        sentences += f" For {opposed}, presence and abundance where present go opposite ways."
    return sentences


def resting_sentence(run: SelectionRun) -> str:
    if not (n_resting := run.resolved.n_resting_on_one_cohort):
        return ""
    return f"Not counted, and listed apart: {count(n_resting, 'feature')} resting on one cohort."


def _both_ways(features: pd.DataFrame, outcome: OutcomeRecord) -> np.ndarray:
    """In some comparison, one part's interval lies above zero and the other's below."""
    found = np.zeros(len(features), bool)
    for label in presentation_of(outcome).comparisons():
        low, high = (
            features.reindex(columns=[column(part, end, label) for part in PARTS]).to_numpy(float)
            for end in ("low", "high")
        )
        found |= (low > 0).any(axis=1) & (high < 0).any(axis=1)
    return found


def key_figures(run: SelectionRun) -> dict[str, str]:
    status = "selected" if run.tested else "ranked, not tested"
    noun = "feature" if run.n_selected == 1 else "features"
    left_out = sum(map(len, run.samples.left_out.values()))
    samples = "samples"
    if n_groups := run.adjusted.n_groups:
        samples += f" in {n_groups:,} groups"
    if left_out:
        samples += f", with {left_out:,} left out"
    level = run.adjusted.level
    eligible = f"features eligible ({level.used} only)" if level else "features eligible"
    return {
        f"{noun} {status}": f"{run.n_selected:,}",
        eligible: f"{run.features.eligible:,}",
        samples: f"{run.samples.used:,}",
    }

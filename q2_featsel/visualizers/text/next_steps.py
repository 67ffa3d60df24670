"""What to make of a run that selected nothing."""

from q2_featsel.selectors.record import SelectionRun
from q2_featsel.stats.records import Detectable
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Notes, Paragraph, Part, Section
from q2_featsel.wording import count, listed, quoted

_CLOSE_TIE = 0.5
_MORE_SAMPLES = (
    "Add independent samples: these can be rearranged in too few ways for p to reach 0.05. It "
    "takes at least four samples or groups in each class, or six pairs."
)
_RANKING = (
    "For candidates to test in new samples, set `n_features`. That gives a ranking, even for "
    "noise, and is no finding."
)


def next_steps_section(run: SelectionRun) -> Section:
    if run.n_selected:
        return Section("What to try next", [])
    if (test := run.curves.global_test) and not test.could_pass:
        return Section("What to try next", [Notes([_MORE_SAMPLES, _RANKING])])
    parts: list[Part] = [Paragraph(_reach(run, run.detectable))] if run.detectable else []
    warning = "Report every analysis that you try: each one is another chance of a false finding."
    return Section("What to try next", [*parts, Notes(_steps(run)), Paragraph(warning, "aside")])


def _reach(run: SelectionRun, detectable: Detectable) -> str:
    units = count(detectable.n_units, "group" if run.adjusted.groups else "sample")
    study = f"With {units} and {count(detectable.n_tests, 'feature')} to test"
    effects = []
    if detectable.fold_change is not None:
        effects.append(
            f"a fold change of {detectable.fold_change:,.1f} (if present in "
            f"{detectable.prevalence:.0%} of the samples)"
        )
    if detectable.prevalence_difference is not None:
        effects.append(
            f"a difference in prevalence of {100 * detectable.prevalence_difference:.0f} "
            "percentage points"
        )
    if not effects:
        return f"{study}, this study could not be expected to find a lone marker of any size."
    size = ", ".join(
        filter(None, [", or ".join(effects), presentation_of(run.outcome).effect_unit()])
    )
    return (
        f"{study}, this study would find a lone marker {detectable.power:.0%} of the time if it "
        f"had {size}. Smaller effects are not ruled out."
    )


def _steps(run: SelectionRun) -> list[str]:
    if not run.tested:
        return ["Leave the penalty and the number of features unset, so that the data decide them."]
    test, steps = run.curves.global_test, []
    if run.resolved.n_resting_on_one_cohort:
        steps.append(
            "Every feature that passed rests on one cohort. Analyse that cohort alone, and report "
            "the result as holding there; or add cohorts."
        )
    elif test and test.passed:
        steps.append(
            "There is a signal, but no single feature carries enough of it. The action `train` "
            "uses many weak features together, and measures how well they predict."
        )
    steps.append(
        "Test fewer, commoner features: sum them to genera or families with `qiime taxa collapse`, "
        "or raise `min_prevalence`."
    )
    steps += presentation_of(run.outcome).advice()
    if run.samples.left_out:
        steps.append("Recover the samples that were left out, which are listed below.")
    if tied := [tie.name for tie in run.covariate_ties if tie.association >= _CLOSE_TIE]:
        steps.append(
            f"Look at {listed(map(quoted, tied), 3)}, closely tied to the outcome: adjusting "
            "leaves little to compare. Adjust for the outcome’s causes, and not for its effects."
        )
    if not run.adjusted.covariates and not run.adjusted.groups:
        steps.append(
            "Name batches in `covariates`, and pairs in `groups`: either takes away noise."
        )
    return [*steps, _RANKING]

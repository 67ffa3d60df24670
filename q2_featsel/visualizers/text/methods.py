"""A methods paragraph for a paper, written from the settings that a run really used."""

from q2_featsel.selectors.catalogue import ConfiguredSelector
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import Cite
from q2_featsel.study.record import LEVEL_HINT
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.text.conditions import adjusted_for
from q2_featsel.wording import count, listed, quoted

_ABUNDANCES = {
    "relative": "converted to relative abundances",
    "log": "converted to log relative abundances",
    "clr": "converted to centred log-ratios",
    "presence": "reduced to presence or absence",
    "raw": "used as they were",
}


def selection_paragraph(run: SelectionRun, cite: Cite) -> str:
    software = (
        f"Features were selected with q2-featsel {run.version}, a plugin for QIIME 2 "
        f"{cite('bolyen2019reproducible')} (random seed {run.settings['random_state']})."
    )
    sentences = [software, _samples(run), *_preparation(run), _eligibility(run)]
    sentences.append(ConfiguredSelector.of_run(run).methods_text(run, cite))
    sentences += [*_global_test(run), *_design(run)]
    return " ".join(filter(None, [*sentences, _result(run)]))


def effects_sentences(run: SelectionRun, cite: Cite, weighting: str, has_effect_size: bool) -> str:
    text = (
        "Fold changes come from least squares on log₂ abundance where present, and odds ratios of "
        f"presence from Firth’s logistic regression {cite('firth1993bias')}."
    )
    if weighting:
        text += f" They {weighting}."
    if has_effect_size:
        text += (
            " Either was left blank where fewer than three samples or subjects on a side supported "
            "it. A feature’s effect size is Spearman’s partial correlation with the outcome, with "
            "absences ranked lowest, and its sign is the feature’s direction."
        )
    if run.scale.has_size_factors:
        text += " Samples were first divided by their size factors."
    if adjusted := adjusted_for(run):
        text += f" All effects were adjusted for {adjusted}."
    text += " The effects’ 95% intervals "
    if groups := run.adjusted.groups:
        text += f"allow for samples that share {quoted(groups)}, and "
    text += "are not corrected for the selection."
    if cohorts := run.adjusted.cohorts:
        text += (
            f" Fold changes and odds ratios were also estimated within each {quoted(cohorts)}, and "
            f"pooled in a random-effects model {cite('paule1982consensus')}."
        )
    return text


def settings_paragraph(run: SelectionRun) -> str:
    """With the columns that the other paragraph names, enough to repeat the run."""
    given = {name: value for name, value in run.settings.items() if value is not None}
    settings = "; ".join(f"{name} = {setting_text(value)}" for name, value in given.items())
    versions = listed(f"{name} {version}" for name, version in run.software.items())
    text = f"The action was {run.action}, with {settings}."
    return f"{text} It ran on {versions}." if versions else text


def setting_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _samples(run: SelectionRun) -> str:
    name, kind = quoted(run.outcome.name), presentation_of(run.outcome).methods_description()
    text = f"The outcome was {name} ({kind}) in {count(run.samples.used, 'sample')}."
    left_out = " ".join(run.samples.left_out_sentences())
    return f"{text} Others were left out. {left_out}" if left_out else text


def _preparation(run: SelectionRun) -> list[str]:
    level, pseudocount = run.adjusted.level, run.resolved.pseudocount
    added = f" (pseudocount {pseudocount:.2g})" if pseudocount else ""
    settings = ConfiguredSelector.of_run(run).typed_settings
    if run.normalisation and settings.holds_an_fdr and settings.abundance == "auto":
        added += ", with size factors in place of the samples’ totals"
    return [
        level.summary.removesuffix(LEVEL_HINT).strip() if level else "",
        run.adjusted.depth.summary,
        f"Values were {_ABUNDANCES[run.resolved.abundance]}{added}.",
        run.normalisation.methods_text() if run.normalisation else "",
    ]


def _eligibility(run: SelectionRun) -> str:
    settings, features = ConfiguredSelector.of_run(run).typed_settings, run.features
    rules = ["varied between samples"]
    if features.min_present > 1:
        rules.append(f"were present in at least {features.min_present} samples")
    if settings.min_prevalence or settings.min_abundance:
        share = f"{100 * settings.min_prevalence:g}% of samples"
        where = share if settings.min_prevalence else "one sample"
        rules.append(f"were above {settings.min_abundance:g} in at least {where}")
    return (
        f"Of {count(features.total, 'feature')}, the {features.eligible:,} that {listed(rules)} "
        "were eligible."
    )


def _global_test(run: SelectionRun) -> list[str]:
    if (test := run.curves.global_test) is None:
        return []
    return [
        f"Selection required a global permutation test of the {test.statistic} to pass at the 5% "
        f"level, which it did{'' if test.passed else ' not'} (p = {test.p_value:.2g}, "
        f"{count(len(test.permuted), 'permutation')})."
    ]


def _design(run: SelectionRun) -> list[str]:
    adjusted, curves, sentences = run.adjusted, run.curves, []
    if adjusted.groups and (curves.global_test or curves.frequency or curves.cv):
        order = f", ordered by {quoted(adjusted.time)}" if adjusted.time else ""
        sentences.append(
            f"All resampling respected the {adjusted.n_groups:,} groups of samples that share "
            f"{quoted(adjusted.groups)}{order}."
        )
    if adjusted.time and adjusted.time_adjusted:
        sentences.append(f"Regressions included {quoted(adjusted.time)}, to allow for drift.")
    if names := listed(map(quoted, adjusted.covariates)):
        sentences.append(f"The selection was adjusted for {names}.")
    if run.resolved.n_resting_on_one_cohort is not None:
        sentences.append(
            "A feature was kept only if its association, in the same direction, had a one-sided "
            "p ≤ 0.05 in the two-part test with each cohort left out in turn."
        )
    return sentences


def _result(run: SelectionRun) -> str:
    if run.n_selected == 0:
        return "No feature was selected."
    if not run.tested:
        return f"The result is a ranking of {count(run.n_selected, 'feature')}, not a test."
    return f"In all, {count(run.n_selected, 'feature was', 'features were')} selected."

"""`npfs`."""

from dataclasses import KW_ONLY, dataclass

from q2_featsel.parameters import COUNT, POSITIVE_SHARE, SHARE, OneOf, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import FDR, Cite, SelectorSpec
from q2_featsel.selectors.specs import bootstraps, information
from q2_featsel.study.outcomes.kinds import KINDS
from q2_featsel.wording import count

TWO_PART = "two-part"
# Fewer samples can never give evidence.
MIN_PRESENT = 3


@dataclass(eq=False, repr=False)
class NPFSSettings(bootstraps.BootstrapSettings, information.InformationSettings):
    criterion: str = parameter(
        TWO_PART,
        OneOf((TWO_PART, *information.FORMULAS)),
        "'two-part' tests each feature's presence, and its rank where present, and gives p- and "
        "q-values. The others are information criteria, to which `binning`, `bins`, `beta` and "
        f"`gamma` belong. {information.CRITERION_HELP}",
    )
    _: KW_ONLY
    picks: int | None = parameter(
        None,
        COUNT,
        "Features picked in each bootstrap. Unset: `n_features`, if given; else twice the number "
        "within `fdr` for 'two-part', and for the others 15, doubled while that many are kept.",
    )
    fdr: float = parameter(
        FDR.default,
        FDR.domain,
        f"{FDR.help} 1 leaves the selection to the published NPFS rule alone, which also selects "
        "from noise.",
    )
    alpha: float = parameter(
        0.01,
        POSITIVE_SHARE,
        "The size of the binomial test of each feature's count. With 'two-part', that test "
        "selects only if `fdr` is 1.",
    )
    bias: float = parameter(
        0.0, SHARE, "Added to the chance of being picked at random; more is stricter."
    )


def _display_name(settings: NPFSSettings) -> str:
    if settings.criterion == TWO_PART:
        return "NPFS with the two-part test"
    return f"NPFS with {information.criterion_name(settings.criterion)}"


def _methods_text(settings: NPFSSettings, run: SelectionRun, cite: Cite) -> str:
    assert run.resolved.picks is not None
    picks = count(run.resolved.picks, "pick")

    def picking(criterion: str) -> str:
        return (
            f"Neyman–Pearson feature selection {cite('ditzler2015bootstrap', 'ditzler2015fizzy')} "
            f"made {picks} in each of "
            f"{count(settings.n_bootstraps, 'bootstrap')} by {criterion}."
        )

    threshold = bootstraps.threshold_text(run, settings.fdr, settings.alpha, settings.bias)
    if settings.criterion != TWO_PART:
        return (
            picking(information.criterion_text(settings.criterion, settings, run, cite)) + threshold
        )
    statistic = _statistic_text(run)
    if not run.tested:
        return (
            f"{statistic} The features with the largest were taken, and ordered by how often they "
            f"were picked when {picking('that Bayes factor')}"
        )
    permuted = "outcome’s residuals" if run.adjusted.covariates else "outcome"
    test = (
        f"{statistic} P-values came from {count(settings.n_permutations, 'permutation')} of the "
        f"{permuted} (for a feature that beat them "
        "all, from the reciprocal of its Bayes factor if that was less), and q-values from the "
        "permuted Bayes factors of all features pooled, with Storey’s estimate of the share of "
        f"null features ({run.resolved.null_share:.2f})."
    )
    if settings.fdr == 1:
        return (
            f"{test} {picking('that Bayes factor')}{threshold} The q-values played no part in the "
            "selection."
        )
    return (
        f"{test} A feature was kept if its q-value was at most {settings.fdr:g} and its Bayes "
        f"factor was at least 1. To order the list, {picking('that Bayes factor')} The bootstraps "
        "neither added nor removed a feature."
    )


def _statistic_text(run: SelectionRun) -> str:
    outcome = "the outcome"
    if not KINDS[run.outcome.kind].categorical:
        outcome = "the normal scores of the outcome’s ranks"
    if run.adjusted.covariates:
        outcome += ", after regression on the covariates,"
    scaled = " after division by the size factors" if run.settings["abundance"] == "auto" else ""
    return (
        "Each eligible feature was given two scores: its presence and, where it was present, the "
        f"normal score of its rank{scaled}. "
        f"Their score statistics for {outcome} were combined into one "
        "Bayes factor, averaged over a fixed grid of effects. The ranks’ statistic allowed for "
        "unequal spread."
    )


SPEC = SelectorSpec(
    action="npfs",
    estimator="npfs.NPFSSelector",
    settings=NPFSSettings,
    title="Find the features that matter, and how many there are",
    description=(
        "Test every feature's presence and abundance against permutations of the outcome, and "
        "keep those within the false discovery rate. Bootstraps (Neyman-Pearson feature selection) "
        "then order the list. A global permutation test comes first, so with no "
        "signal nothing is selected in 19 runs out of 20."
    ),
    citations=[*information.CITATIONS, "ditzler2015bootstrap"],
    presets={"npfs": {}} | {f"npfs-{name}": {"criterion": name} for name in information.FORMULAS},
    display_name=_display_name,
    methods_text=_methods_text,
    score_label=lambda _: bootstraps.SCORE_LABEL,
    score_column="frequency",
    column_notes={
        "log_bayes_factor": "is the natural logarithm of the evidence for an association",
        **bootstraps.COLUMN_NOTES,
        "frequency_q_value": "is the false discovery rate of its count",
    },
)

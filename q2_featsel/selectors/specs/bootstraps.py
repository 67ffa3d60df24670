"""What the selectors that count bootstrap picks share."""

from dataclasses import dataclass

from q2_featsel import limits
from q2_featsel.parameters import COUNT, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import FDR, N_FEATURES, N_PERMUTATIONS, RESAMPLES, SelectorSettings
from q2_featsel.wording import count

SCORE_LABEL = "Share of bootstraps that picked it"
COLUMN_NOTES = {
    "p_value": "tests the feature's association with the outcome, by permutation",
    "q_value": "is the lowest false discovery rate at which that association is kept",
    "frequency_p_value": "tests only whether a feature is picked more often than a random one",
    "frequency_q_value": "is the false discovery rate of its count, estimated from permutations",
}


@dataclass(eq=False, repr=False, kw_only=True)
class BootstrapSettings(SelectorSettings):
    picks: int | None = parameter(
        None,
        COUNT,
        "Features picked in each bootstrap. Unset, this starts at 15 and doubles while that many "
        f"are kept, up to {limits.MAX_ADAPTIVE_PICKS}; with `n_features` it is that number.",
    )
    n_bootstraps: int = parameter(
        100, RESAMPLES, "How many times to resample the samples, or the groups."
    )
    fdr: float = parameter(
        FDR.default,
        FDR.domain,
        f"{FDR.help} 1 permutes nothing and gives the published NPFS rule, which also selects "
        "from noise.",
    )
    n_permutations: int = N_PERMUTATIONS.field()
    n_features: int | None = N_FEATURES.field()

    @property
    def holds_an_fdr(self) -> bool:
        return self.n_features is None and self.fdr < 1


def threshold_text(run: SelectionRun, fdr: float, alpha: float, bias: float = 0.0) -> str:
    """Starts with a space, unless it is empty."""
    frequency, resolved = run.curves.frequency, run.resolved
    if frequency is None:
        return ""
    competition = others = ""
    if frequency.permuted:
        competition = (
            f" The outcome and {len(frequency.permuted)} permutations of it competed for those "
            "picks, and each one’s were counted apart."
        )
    if (n_others := resolved.kept_by_q_value) and resolved.least_count:
        others = (
            f" A two-part test of presence and rank added {count(n_others, 'feature')} with a "
            f"q-value of at most {fdr:g} that the outcome picked at least "
            f"{count(resolved.least_count, 'time')}."
        )
    if frequency.threshold is None:
        return competition + others
    level = f"α = {alpha:g}, bias {bias:g}" if bias else f"α = {alpha:g}"
    reason = f"passes a binomial test ({level})"
    if frequency.permuted:
        reason += (
            f" and holds the false discovery rate, as estimated from the permutations, to {fdr:g}"
        )
    times = count(frequency.threshold, "time")
    kept = f" Features picked at least {times} were kept, the lowest count that {reason}."
    return competition + kept + others

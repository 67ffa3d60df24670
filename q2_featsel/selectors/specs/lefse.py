"""`lefse`."""

from dataclasses import KW_ONLY, dataclass

from q2_featsel.parameters import COUNT, POSITIVE_SHARE, Number, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import RESAMPLES, Cite, SelectorSettings, SelectorSpec
from q2_featsel.wording import count


@dataclass(eq=False, repr=False)
class LefseSettings(SelectorSettings):
    alpha: float = parameter(
        0.05, POSITIVE_SHARE, "The level of each feature's Kruskal-Wallis test."
    )
    _: KW_ONLY
    threshold: float = parameter(
        2.0, Number(0), "The least effect size, as log10 of parts per million."
    )
    n_bootstraps: int = parameter(
        30, RESAMPLES, "The effect size is a mean over this many bootstraps."
    )
    n_features: int | None = parameter(
        None,
        COUNT,
        "Rank this many by effect size; if fewer pass the test, the next smallest p-values make "
        "up the number. Unset, all above `threshold`.",
    )


def _methods_text(settings: LefseSettings, run: SelectionRun, cite: Cite) -> str:
    least = f", which had to exceed {settings.threshold:g}" if run.tested else ""
    return (
        f"As in LEfSe {cite('segata2011metagenomic')}, features that passed a Kruskal–Wallis test "
        f"(α = {settings.alpha:g}, not corrected for multiple testing) were ranked by their LDA "
        f"effect size over {count(settings.n_bootstraps, 'bootstrap')}{least}."
    )


SPEC = SelectorSpec(
    action="lefse",
    estimator="lefse.LefseSelector",
    settings=LefseSettings,
    title="Select features with LEfSe",
    description=(
        "A Kruskal-Wallis test of each feature, then its effect size by linear discriminant "
        "analysis. This is a comparator: it does not correct for multiple testing, needs classes, "
        "and takes no groups or covariates. Unlike the original program it corrects for depth, "
        "unless you turn that off."
    ),
    citations=["segata2011metagenomic", "ditzler2015fizzy"],
    presets={"lefse": {}},
    display_name=lambda _: "LEfSe",
    methods_text=_methods_text,
    score_label=lambda _: "LDA effect size (log₁₀)",
    score_column="lda_score",
    column_notes={
        "p_value": "is from the Kruskal–Wallis test, and is not corrected for multiple testing"
    },
    takes_design=False,
)

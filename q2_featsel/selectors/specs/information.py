"""What the selectors that use an information criterion share."""

from dataclasses import dataclass

from q2_featsel import limits
from q2_featsel.parameters import Number, OneOf, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import Cite, SelectorSettings
from q2_featsel.study.outcomes.kinds import KINDS
from q2_featsel.study.scale import AsGiven, Scale

FORMULAS = {
    "mim": "I(X;Y)",
    "mrmr": "I(X;Y) - mean I(X;s)",
    "mrmr-quotient": "I(X;Y) / mean I(X;s)",
    "jmi": "sum I(X,s;Y)",
    "cmim": "min(I(X;Y), min I(X;Y|s))",
    "cife": "beta-gamma with 1 and 1",
    "icap": "I(X;Y) - sum max(0, I(X;s) - I(X;s|Y))",
    "condmi": "I(X;Y | all s)",
    "condred": "beta-gamma with 0 and 1",
    "mifs": "beta-gamma with 1 and 0",
    "disr": "sum I(X,s;Y) / H(X,s,Y)",
    "jmim": "min I(X,s;Y)",
    "njmim": "min I(X,s;Y) / H(X,s,Y)",
    "beta-gamma": "I(X;Y) - beta sum I(X;s) + gamma sum I(X;s|Y)",
}
CRITERION_HELP = (
    "The score of a feature X for the outcome Y, given the features s picked so far. 'mim' finds "
    "every associated feature; 'jmi' and 'mrmr' prefer features that complement each other. "
    + "; ".join(f"{name}: {formula}" for name, formula in FORMULAS.items())
    + "."
)
CITATIONS = ["ditzler2015fizzy", "brown2012conditional"]
_NAMES = {"mrmr": "mRMR", "mrmr-quotient": "mRMR (quotient)", "condmi": "CondMI"}
_NAMES |= {"condred": "CondRed", "beta-gamma": "beta-gamma"}
_SOURCES = dict.fromkeys(("mrmr", "mrmr-quotient"), "peng2005feature")
_SOURCES |= dict.fromkeys(("jmim", "njmim"), "bennasar2015feature")


@dataclass(eq=False, repr=False, kw_only=True)
class InformationSettings(SelectorSettings):
    binning: str = parameter(
        "quantile",
        OneOf(("quantile", "uniform", "none")),
        "How values become levels. 'quantile' gives zero a level of its own and cuts the rest at "
        "quantiles, 'uniform' uses equal widths, and 'none' takes the table's values as levels.",
    )
    bins: int = parameter(
        3,
        Number(2, limits.MAX_BINS, whole=True),
        "The number of levels, also for a numeric outcome. Few work best on sparse tables.",
    )
    beta: float = parameter(1.0, Number(0), "The weight of redundancy, in 'beta-gamma' only.")
    gamma: float = parameter(1.0, Number(0), "The weight of conditional redundancy, likewise.")

    @property
    def table_scale(self) -> Scale:
        # Levels that the user made must not be divided by their sum.
        if self.abundance == "auto" and self.binning == "none":
            return AsGiven()
        return super().table_scale


def criterion_name(criterion: str) -> str:
    return _NAMES.get(criterion, criterion.upper())


def criterion_text(
    criterion: str, settings: InformationSettings, run: SelectionRun, cite: Cite
) -> str:
    source, bins = cite(_SOURCES.get(criterion, "brown2012conditional")), settings.bins
    weights = cut = given = ""
    if criterion == "beta-gamma":
        weights = f" with β = {settings.beta:g} and γ = {settings.gamma:g}"
    if not KINDS[run.outcome.kind].categorical:
        cut = f", with the outcome cut at quantiles into {bins}"
    if run.adjusted.covariates:
        given = ", conditioned on those covariates that predict the outcome"
    levels = {
        "quantile": f"on {bins} levels (zero, and quantiles of the other values)",
        "uniform": f"on {bins} bins of equal width",
        "none": "on the values as levels",
    }
    return (
        f"the information criterion {criterion_name(criterion)} {source}"
        f"{weights}, computed {levels[settings.binning]}{cut}{given}"
    )

"""`mutual-info` and `npfs`."""

from qiime2.plugin import Choices, Float, Int, Range, Str

from q2_featsel import limits
from q2_featsel.methods import selection
from q2_featsel.registration.examples import selector_example
from q2_featsel.registration.parameters import (
    COUNT,
    OPEN_SHARE,
    RESAMPLING,
    SHARE,
    Specs,
    register_selector,
)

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
_WEIGHT = Float % Range(0, None)

_CRITERION: Specs = {
    "criterion": (
        Str % Choices(list(FORMULAS)),
        "The score of a feature X for the outcome Y, given the features s picked so far. 'mim' "
        "finds every associated feature; 'jmi' and 'mrmr' prefer features that complement each "
        "other. " + "; ".join(f"{name}: {formula}" for name, formula in FORMULAS.items()) + ".",
    ),
    "binning": (
        Str % Choices("quantile", "uniform", "none"),
        "How values become levels. 'quantile' gives zero a level of its own and cuts the rest at "
        "quantiles, 'uniform' uses equal widths, and 'none' takes the table's values as levels.",
    ),
    "bins": (
        Int % Range(2, limits.MAX_BINS, inclusive_end=True),
        "The number of levels, also for a numeric outcome. Few work best on sparse tables.",
    ),
    "beta": (_WEIGHT, "The weight of redundancy. Only the criterion 'beta-gamma' uses it."),
    "gamma": (_WEIGHT, "The weight of conditional redundancy. Only 'beta-gamma' uses it."),
}
_CRITERION_CITATIONS = ["ditzler2015fizzy", "brown2012conditional"]

register_selector(
    selection.mutual_info,
    name="Rank features by an information criterion",
    description=(
        "Pick features one at a time by mutual information with the outcome, as Fizzy and mRMR "
        "do. The result is a ranking, not a test: it has the length that you ask for, even for "
        "noise. To learn how many features matter, use `npfs`."
    ),
    parameters={
        **_CRITERION,
        "n_features": (
            COUNT,
            "How many features to rank. The search stops sooner when none adds any information.",
        ),
    },
    citations=[*_CRITERION_CITATIONS, "peng2005feature", "bennasar2015feature"],
    examples=selector_example("mutual_info", criterion="jmi", n_features=15),
)

register_selector(
    selection.npfs,
    name="Find the features that matter, and how many there are",
    description=(
        "Neyman-Pearson feature selection: keep the features that an information criterion picks "
        "in more bootstraps than chance allows. The real outcome competes with 19 shuffled copies "
        "of itself, so with no signal nothing is selected in 19 runs out of 20."
    ),
    parameters={
        **_CRITERION,
        **RESAMPLING,
        "alpha": (OPEN_SHARE, "The size of the binomial test of each feature's count."),
        "bias": (SHARE, "Added to the chance of being picked at random; more is stricter."),
    },
    citations=[*_CRITERION_CITATIONS, "ditzler2015bootstrap"],
    examples=selector_example("npfs"),
)

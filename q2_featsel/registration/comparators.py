"""`random-forest` and `lefse`."""

from qiime2.plugin import Float, Range

from q2_featsel.methods import comparators
from q2_featsel.registration.examples import selector_example
from q2_featsel.registration.parameters import (
    COUNT,
    OPEN_SHARE,
    RESAMPLING,
    SELECTOR_OUTPUTS,
    SHARED,
    TABLE,
    register,
)
from q2_featsel.registration.plugin import plugin

_SHARED = {name: spec for name, spec in SHARED.items() if name not in comparators.DESIGN}
_RESAMPLES = RESAMPLING["n_bootstraps"][0]

register(
    plugin.methods,
    comparators.random_forest,
    name="Rank features with a random forest",
    description=(
        "Rank features by their mean decrease in impurity over a forest of trees. This is a "
        "comparator: it gives a list for pure noise too, and takes no groups or covariates."
    ),
    inputs=TABLE,
    parameters={
        **_SHARED,
        "n_features": (COUNT, "How many features to rank."),
        "n_estimators": (_RESAMPLES, "The number of trees."),
        "max_features": (
            OPEN_SHARE,
            "The share of features tried at each split. Default: the square root of their number.",
        ),
        "min_samples_leaf": (COUNT, "The fewest samples in a leaf."),
    },
    outputs=SELECTOR_OUTPUTS,
    citations=["breiman2001random", "ditzler2015fizzy"],
    examples=selector_example("random_forest", grouped=False, n_estimators=100),
)

register(
    plugin.methods,
    comparators.lefse,
    name="Select features with LEfSe",
    description=(
        "A Kruskal-Wallis test of each feature, then its effect size by linear discriminant "
        "analysis. This is a comparator, as published: it does not correct for multiple testing, "
        "needs classes, and takes no groups or covariates."
    ),
    inputs=TABLE,
    parameters={
        **_SHARED,
        "alpha": (OPEN_SHARE, "The level of each feature's test."),
        "threshold": (
            Float % Range(0, None),
            "The least effect size, as log10 of parts per million.",
        ),
        "n_bootstraps": (_RESAMPLES, "The effect size is a mean over this many bootstraps."),
        "n_features": (COUNT, "Rank this many by effect size. Unset, all above `threshold`."),
    },
    outputs=SELECTOR_OUTPUTS,
    citations=["segata2011metagenomic", "ditzler2015fizzy"],
    examples=selector_example("lefse", grouped=False),
)

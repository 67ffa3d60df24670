"""`lasso`, `stability` and `isis`."""

from qiime2.plugin import Bool, Choices, Float, Int, Range, Str

from q2_featsel import limits
from q2_featsel.methods import linear
from q2_featsel.registration.examples import selector_example
from q2_featsel.registration.parameters import COUNT, RESAMPLING, Specs, register_selector

_LOSS: Specs = {
    "loss": (
        Str % Choices("auto", "squared", "logistic"),
        "'auto' is logistic for classes and squared for a number. 'squared' codes classes as -1 "
        "and 1, as Fizzy does. Of three classes or more, each is fitted against the rest.",
    )
}
_L1_RATIO: Specs = {
    "l1_ratio": (
        Float % Range(limits.LEAST_L1_RATIO, 1, inclusive_end=True),
        "1 is the lasso, which tends to keep one of several correlated features. Less, such as "
        "0.5, is an elastic net, which keeps them together.",
    )
}
_GATE = (
    "By default nothing is selected unless the best single feature beats that of 19 shuffled "
    "outcomes."
)
_LASSO_CITATIONS = ["tibshirani1996regression", "zou2005regularization"]

register_selector(
    linear.lasso,
    name="Select the features of a lasso or elastic net",
    description=(
        "Fit a sparse linear model, with its penalty chosen by cross-validation, and select the "
        f"features that have a coefficient. {_GATE} The list is tuned to predict, and usually "
        "holds chance features too; `stability` gives a shorter, surer one."
    ),
    parameters={
        **_L1_RATIO,
        **_LOSS,
        "folds": (
            Int % Range(2, limits.MAX_TUNING_FOLDS, inclusive_end=True),
            "Folds of the cross-validation. There are fewer where a class is too small.",
        ),
        "rule": (
            Str % Choices("min", "1se"),
            "'min' takes the penalty with the least held-out loss. '1se' takes the strongest "
            "within one standard error of that, and selects fewer features.",
        ),
        "strength": (
            Float % Range(0, None, inclusive_start=False),
            "A fixed penalty (lambda) on the standardised features, in place of "
            "cross-validation. Nothing is then tested.",
        ),
        "n_features": (
            COUNT,
            "Rank the first this many features to enter as the penalty falls, and test none. "
            "Unset, the data decide the number, which may be zero.",
        ),
    },
    citations=["ditzler2015fizzy", *_LASSO_CITATIONS],
    examples=selector_example("lasso"),
)

register_selector(
    linear.stability,
    name="Select the features that lassos pick again and again",
    description=(
        "Fit a lasso or elastic net to each of many bootstraps, and keep the features that most "
        "often enter early. The real outcome competes with 19 shuffled copies of itself, so with "
        "no signal nothing is selected in 19 runs out of 20."
    ),
    parameters={**_L1_RATIO, **_LOSS, **RESAMPLING},
    citations=["cai2015type", "meinshausen2010stability", *_LASSO_CITATIONS],
    examples=selector_example("stability"),
)

register_selector(
    linear.isis,
    name="Find a small signature by iterated screening (ISIS-SCAD)",
    description=(
        "Screen the features by likelihood, fit a penalised model to the best, screen the rest "
        "given that model, and repeat. This finds features that matter only together with "
        f"others, and lets stand-ins leave again. {_GATE}"
    ),
    parameters={
        "iterative": (Bool, "Screen repeatedly (ISIS), or only once (SIS)."),
        "penalty": (
            Str % Choices("scad", "mcp", "lasso"),
            "'scad' and 'mcp' leave large coefficients unshrunk; 'lasso' shrinks them all.",
        ),
        **_LOSS,
        "tune": (
            Str % Choices("ebic", "bic", "aic", "cv"),
            "How each round's penalty is chosen. Only 'ebic' allows for the search over all "
            "features; the others keep more, chance ones included.",
        ),
        "screen_size": (
            COUNT,
            "The most features in one fit. Unset, it is n / log(n) for n samples, and a quarter "
            "of that for the logistic loss, but at least min(10, n / 5). When iterating to "
            "`n_features`, it is the size of the first round.",
        ),
        "n_features": RESAMPLING["n_features"],
    },
    citations=["cai2015type", "fan2008sure", "fan2009ultrahigh", "fan2001variable"],
    examples=selector_example("isis"),
)

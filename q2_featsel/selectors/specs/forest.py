"""`random-forest`."""

from dataclasses import KW_ONLY, dataclass

from q2_featsel.parameters import COUNT, POSITIVE_SHARE, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import RESAMPLES, Cite, SelectorSettings, SelectorSpec
from q2_featsel.wording import count


@dataclass(eq=False, repr=False)
class ForestSettings(SelectorSettings):
    n_features: int = parameter(
        15, COUNT, "How many features to rank. There are fewer where the trees use fewer."
    )
    _: KW_ONLY
    n_estimators: int = parameter(500, RESAMPLES, "The number of trees, each on a bootstrap.")
    max_features: float | None = parameter(
        None,
        POSITIVE_SHARE,
        "The share of features tried at each split. Default: the square root of their number.",
    )
    min_samples_leaf: int = parameter(1, COUNT, "The fewest samples in a leaf.")


def _methods_text(settings: ForestSettings, run: SelectionRun, cite: Cite) -> str:
    share = settings.max_features
    tried = "the square root of the number" if share is None else f"{100 * share:g}%"
    return (
        f"Features were ranked by their mean decrease in impurity in a random forest "
        f"{cite('breiman2001random')} of {count(settings.n_estimators, 'tree')}, with {tried} "
        f"of features tried at each split and at least "
        f"{count(settings.min_samples_leaf, 'sample')} in each leaf."
    )


SPEC = SelectorSpec(
    action="random-forest",
    estimator="forest.ForestSelector",
    settings=ForestSettings,
    title="Rank features with a random forest",
    description=(
        "Rank features by their mean decrease in impurity over a forest of trees. This is a "
        "comparator: it gives a list for pure noise too, and takes no groups or covariates. "
        "Unlike the published method it corrects for depth, unless you turn that off."
    ),
    citations=["breiman2001random", "ditzler2015fizzy"],
    presets={"random-forest": {}},
    display_name=lambda _: "the random forest",
    methods_text=_methods_text,
    score_label=lambda _: "Share of the decrease in impurity",
    score_column="impurity_decrease",
    takes_design=False,
    example={"n_estimators": 100},
)

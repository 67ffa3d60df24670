"""The settings of `train` and of the signature estimators."""

from dataclasses import dataclass

from q2_featsel.parameters import COUNT, OneOf, parameter
from q2_featsel.selectors.catalogue import PRESETS
from q2_featsel.selectors.spec import FDR, N_PERMUTATIONS, SelectorSettings

# The model weighs and chooses its features itself.
OWN_CHOICE = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class SignatureSettings(SelectorSettings):
    selector: str = parameter(
        OWN_CHOICE,
        OneOf((OWN_CHOICE, *PRESETS)),
        "What chooses the model's features. With 'auto' the model weighs them all by their "
        "evidence, and builds a panel by forward selection.",
    )
    n_features: int | None = parameter(
        None,
        COUNT,
        "Make a panel of exactly this many features. Unset, the model may use every feature, or "
        "all that `selector` gives.",
    )
    fdr: float = FDR.field()
    n_permutations: int = N_PERMUTATIONS.field()

"""`lasso`."""

from dataclasses import KW_ONLY, dataclass

from q2_featsel import limits
from q2_featsel.errors import InputError
from q2_featsel.parameters import COUNT, Number, OneOf, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import N_PERMUTATIONS, Cite, SelectorSettings, SelectorSpec
from q2_featsel.selectors.specs import penalised


@dataclass(eq=False, repr=False)
class LassoSettings(SelectorSettings):
    l1_ratio: float = penalised.L1_RATIO.field()
    _: KW_ONLY
    loss: str = penalised.LOSS.field()
    folds: int = parameter(
        10,
        Number(2, limits.MAX_TUNING_FOLDS, whole=True),
        "Folds of the cross-validation. There are fewer where a class is too small.",
    )
    rule: str = parameter(
        "min",
        OneOf(("min", "1se")),
        "'min' takes the lambda with the least held-out loss. '1se' takes the largest within one "
        "standard error of that, and selects fewer features.",
    )
    strength: float | None = parameter(
        None,
        Number(0, excludes_low=True),
        "A fixed lambda on the standardised features, in place of cross-validation. Nothing is "
        "then tested.",
    )
    n_features: int | None = parameter(
        None,
        COUNT,
        "Rank the first this many features to enter as lambda falls, and test none. Unset, the "
        "data decide the number, which may be zero.",
    )
    n_permutations: int = N_PERMUTATIONS.field()

    def check_settings(self) -> None:
        super().check_settings()
        if self.strength is not None and self.n_features is not None:
            raise InputError(
                "`strength` and `n_features` each decide how many features are selected. "
                "Give only one of them."
            )


def _methods_text(settings: LassoSettings, run: SelectionRun, cite: Cite) -> str:
    resolved, model = run.resolved, penalised.model_text(settings.l1_ratio, run, cite)
    if settings.n_features:
        return (
            f"Standardised features were ranked by their order of entry into the path of {model}."
        )
    if resolved.strength is None:
        return f"The method was {model}."
    choice = ""
    if resolved.folds:
        rule = "lowest loss" if settings.rule == "min" else "one-standard-error rule"
        choice = f", chosen by {resolved.folds}-fold cross-validation ({rule})"
    return f"Standardised features were fitted by {model} at λ = {resolved.strength:.3g}{choice}."


SPEC = SelectorSpec(
    action="lasso",
    estimator="lasso.LassoSelector",
    settings=LassoSettings,
    title="Select the features of a lasso or elastic net",
    description=(
        "Fit a sparse linear model, with its penalty chosen by cross-validation, and select the "
        f"features that have a coefficient. {penalised.GLOBAL_TEST} The list is tuned to predict, "
        "and usually holds chance features too; `stability` gives a shorter, surer one."
    ),
    citations=["ditzler2015fizzy", *penalised.CITATIONS],
    presets={"lasso": {}, "elastic-net": penalised.ELASTIC_NET},
    display_name=lambda settings: penalised.model_name(settings.l1_ratio),
    methods_text=_methods_text,
    score_label=lambda settings: (
        "λ at which it entered" if settings.n_features else penalised.COEFFICIENT_LABEL
    ),
)

"""`isis`."""

from dataclasses import KW_ONLY, dataclass

from q2_featsel.parameters import COUNT, Flag, OneOf, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import (
    N_FEATURES,
    N_PERMUTATIONS,
    Cite,
    SelectorSettings,
    SelectorSpec,
)
from q2_featsel.selectors.specs import penalised
from q2_featsel.wording import count

PENALTY_NAMES = {"scad": "SCAD", "mcp": "MCP", "lasso": "lasso"}
CRITERION_NAMES = {"ebic": "EBIC", "bic": "BIC", "aic": "AIC", "cv": "held-out loss"}


@dataclass(eq=False, repr=False)
class ISISSettings(SelectorSettings):
    iterative: bool = parameter(True, Flag(), "Screen repeatedly (ISIS), or only once (SIS).")
    _: KW_ONLY
    penalty: str = parameter(
        "scad",
        OneOf(PENALTY_NAMES),
        "'scad' and 'mcp' leave large coefficients unshrunk; 'lasso' shrinks them all.",
    )
    loss: str = penalised.LOSS.field()
    tune: str = parameter(
        "ebic",
        OneOf(CRITERION_NAMES),
        "How each round's lambda is chosen. Only 'ebic' allows for the search over all features; "
        "the others keep more, chance ones included.",
    )
    screen_size: int | None = parameter(
        None,
        COUNT,
        "The most features in one fit. Unset, it is n / log(n) for n samples, and a quarter of "
        "that for the logistic loss, but at least min(10, n / 5). When iterating to `n_features`, "
        "it is the size of the first round.",
    )
    n_features: int | None = N_FEATURES.field()
    n_permutations: int = N_PERMUTATIONS.field()


def _methods_text(settings: ISISSettings, run: SelectionRun, cite: Cite) -> str:
    screening = "sure independence screening"
    if settings.iterative:
        screening = f"iterative {screening}"
    text = f"The method was {screening} {cite('fan2008sure', 'cai2015type')}"
    text += f" with the {PENALTY_NAMES[settings.penalty]} penalty"
    text += f" {cite('fan2001variable')}" if settings.penalty == "scad" else ""
    text += f" ({penalised.loss_text(run)})"
    if not run.curves.rounds:
        return f"{text}."
    rounds = count(len(run.curves.rounds), "round")
    if settings.n_features and settings.iterative:
        return f"{text}, growing the model over {rounds}."
    size, tuning = run.resolved.screen_size, run.curves.rounds_criterion
    return f"{text}, screening {size:,} features and tuning by {tuning} ({rounds})."


SPEC = SelectorSpec(
    action="isis",
    estimator="isis.ISISSelector",
    settings=ISISSettings,
    title="Find a small signature by iterated screening (ISIS-SCAD)",
    description=(
        "Screen the features by likelihood, fit a penalised model to the best, screen the rest "
        "given that model, and repeat. This finds features that matter only together with "
        f"others, and lets stand-ins leave again. {penalised.GLOBAL_TEST}"
    ),
    citations=["cai2015type", "fan2008sure", "fan2009ultrahigh", "fan2001variable"],
    presets={"sis": {"iterative": False}, "isis": {}},
    display_name=lambda s: f"{'ISIS' if s.iterative else 'SIS'}-{PENALTY_NAMES[s.penalty]}",
    methods_text=_methods_text,
    score_label=lambda _: penalised.COEFFICIENT_LABEL,
)

"""The Fizzy paper's two comparators."""

import inspect
from collections.abc import Callable
from typing import Any

from q2_featsel.methods.intake import Request, study_action
from q2_featsel.methods.outputs import SelectorOutputs, run_selector

DESIGN = ("groups", "time", "covariates", "covariate_columns")


def _comparator_action(function: Callable[..., Any]) -> Callable[..., Any]:
    """A study action whose interface lacks the design, which then keeps its defaults."""
    action = study_action(function)
    signature = inspect.signature(action)
    kept = [parameter for name, parameter in signature.parameters.items() if name not in DESIGN]
    action.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    action.__annotations__ = {k: v for k, v in action.__annotations__.items() if k not in DESIGN}
    return action


@_comparator_action
def random_forest(
    request: Request,
    n_features: int = 15,
    n_estimators: int = 500,
    max_features: float | None = None,
    min_samples_leaf: int = 1,
) -> SelectorOutputs:  # type: ignore[valid-type]
    arguments = dict(locals())
    from q2_featsel.selectors.forest import ForestSelector

    return run_selector("random-forest", ForestSelector, **arguments)


@_comparator_action
def lefse(
    request: Request,
    alpha: float = 0.05,
    threshold: float = 2.0,
    n_bootstraps: int = 30,
    n_features: int | None = None,
) -> SelectorOutputs:  # type: ignore[valid-type]
    arguments = dict(locals())
    from q2_featsel.selectors.lefse import LefseSelector

    return run_selector("lefse", LefseSelector, **arguments)

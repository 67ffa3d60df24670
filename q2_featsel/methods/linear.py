"""The actions that select by penalised linear models."""

from q2_featsel.methods.intake import Request, study_action
from q2_featsel.methods.outputs import SelectorOutputs, run_selector


@study_action
def lasso(
    request: Request,
    l1_ratio: float = 1.0,
    loss: str = "auto",
    folds: int = 10,
    rule: str = "min",
    strength: float | None = None,
    n_features: int | None = None,
) -> SelectorOutputs:  # type: ignore[valid-type]
    arguments = dict(locals())
    from q2_featsel.selectors.lasso import LassoSelector

    return run_selector("lasso", LassoSelector, **arguments)


@study_action
def stability(
    request: Request,
    l1_ratio: float = 1.0,
    loss: str = "auto",
    picks: int | None = None,
    n_bootstraps: int = 100,
    fdr: float = 0.1,
    n_features: int | None = None,
) -> SelectorOutputs:  # type: ignore[valid-type]
    arguments = dict(locals())
    from q2_featsel.selectors.stability import StabilitySelector

    return run_selector("stability", StabilitySelector, **arguments)


@study_action
def isis(
    request: Request,
    iterative: bool = True,
    penalty: str = "scad",
    loss: str = "auto",
    tune: str = "ebic",
    screen_size: int | None = None,
    n_features: int | None = None,
) -> SelectorOutputs:  # type: ignore[valid-type]
    arguments = dict(locals())
    from q2_featsel.selectors.isis import ISISSelector

    return run_selector("isis", ISISSelector, **arguments)

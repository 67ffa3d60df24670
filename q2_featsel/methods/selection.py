"""The actions that select by information criteria."""

from q2_featsel.methods.intake import Request, study_action
from q2_featsel.methods.outputs import SelectorOutputs, run_selector


@study_action
def mutual_info(
    request: Request,
    criterion: str = "jmi",
    n_features: int = 15,
    binning: str = "quantile",
    bins: int = 3,
    beta: float = 1.0,
    gamma: float = 1.0,
) -> SelectorOutputs:  # type: ignore[valid-type]
    arguments = dict(locals())
    from q2_featsel.selectors.mutual_info import MutualInfoSelector

    return run_selector("mutual-info", MutualInfoSelector, **arguments)


@study_action
def npfs(
    request: Request,
    criterion: str = "mim",
    binning: str = "quantile",
    bins: int = 3,
    beta: float = 1.0,
    gamma: float = 1.0,
    picks: int | None = None,
    n_bootstraps: int = 100,
    alpha: float = 0.01,
    bias: float = 0.0,
    fdr: float = 0.1,
    n_features: int | None = None,
) -> SelectorOutputs:  # type: ignore[valid-type]
    arguments = dict(locals())
    from q2_featsel.selectors.npfs import NPFSSelector

    return run_selector("npfs", NPFSSelector, **arguments)

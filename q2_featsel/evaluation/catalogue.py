"""The names by which `evaluate` and `discover` know selectors and classifiers."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

CLASSIFIERS = ("svm", "logistic", "lda", "naive-bayes")
CRITERIA = (
    *("mim", "mrmr", "mrmr-quotient", "jmi", "cmim", "cife", "icap", "condmi", "condred"),
    *("mifs", "disr", "jmim", "njmim", "beta-gamma"),
)
_ELASTIC_NET = {"l1_ratio": 0.5}


@dataclass(frozen=True)
class Entry:
    """A name stands for an action, or its class, with some parameters set."""

    action: str
    class_name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    # False for the comparators, which take no groups or covariates.
    takes_design: bool = True

    def build(self, **settings: Any) -> Any:
        selector_class = getattr(import_module("q2_featsel"), self.class_name)
        return selector_class(**(self.parameters | settings))


SELECTORS = {
    **{c: Entry("mutual_info", "MutualInfoSelector", {"criterion": c}) for c in CRITERIA},
    "npfs": Entry("npfs", "NPFSSelector"),
    **{f"npfs-{c}": Entry("npfs", "NPFSSelector", {"criterion": c}) for c in CRITERIA},
    "lasso": Entry("lasso", "LassoSelector"),
    "elastic-net": Entry("lasso", "LassoSelector", _ELASTIC_NET),
    "stability": Entry("stability", "StabilitySelector"),
    "stability-enet": Entry("stability", "StabilitySelector", _ELASTIC_NET),
    "sis": Entry("isis", "ISISSelector", {"iterative": False}),
    "isis": Entry("isis", "ISISSelector"),
    "random-forest": Entry("random_forest", "ForestSelector", takes_design=False),
    "lefse": Entry("lefse", "LefseSelector", takes_design=False),
}

"""Feature selection for microbiome tables: which taxa or genes tell the groups apart?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use: QIIME 2 imports every plugin for every command.
_EXPORTS = {
    "ForestSelector": "selectors.forest",
    "InputError": "errors",
    "ISISSelector": "selectors.isis",
    "LassoSelector": "selectors.lasso",
    "LefseSelector": "selectors.lefse",
    "MutualInfoSelector": "selectors.mutual_info",
    "NPFSSelector": "selectors.npfs",
    "StabilitySelector": "selectors.stability",
    "Plan": "evaluation.plan",
    "evaluate": "evaluation.experiment",
    "take_in": "study.study",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Feature selection for microbiome tables: which taxa or genes tell the groups apart?"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Loaded on first use: QIIME 2 imports every plugin for every command.
_EXPORTS = {
    "InputError": "errors",
    "SignatureClassifier": "model.estimators",
    "SignatureRegressor": "model.estimators",
    "Plan": "evaluation.plan",
    "evaluate": "evaluation.experiment",
    "take_in": "study.intake",
}


def _exports() -> dict[str, str]:
    specs = import_module(f"{__name__}.selectors.catalogue").SPECS.values()
    paths = (f"selectors.{spec.estimator}".rpartition(".") for spec in specs)
    return {name: module for module, _, name in paths} | _EXPORTS


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted(_exports())
    # A submodule is looked for here before it is imported, and must not load the catalogue.
    module = _exports().get(name) if name.endswith("Selector") else _EXPORTS.get(name)
    if module is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted(_exports())

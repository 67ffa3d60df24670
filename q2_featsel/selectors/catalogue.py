"""Every selector under `specs/`, and a selector as its name and settings."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from q2_featsel.errors import check_choice
from q2_featsel.selectors import specs
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import Cite, SelectorSpec

_MODULES = [import_module(f"{specs.__name__}.{each.name}") for each in iter_modules(specs.__path__)]
SPECS: dict[str, SelectorSpec] = {m.SPEC.action: m.SPEC for m in _MODULES if hasattr(m, "SPEC")}
PRESETS: dict[str, SelectorSpec] = {name: s for s in SPECS.values() for name in s.presets}


@dataclass(frozen=True)
class ConfiguredSelector:
    """A selector's action and its settings. Those that are not listed have their defaults."""

    action: str
    settings: dict[str, Any]

    @classmethod
    def named(cls, name: str, shared: Mapping[str, Any] | None = None) -> "ConfiguredSelector":
        """A preset such as "jmi", with those of the `shared` settings that it has."""
        check_choice("selector", name, PRESETS)
        spec = PRESETS[name]
        own = {each.name: each.default for each in fields(spec.settings)}
        given = {key: value for key, value in (shared or {}).items() if key in own}
        return cls(spec.action, own | given | dict(spec.presets[name]))

    @classmethod
    def of_run(cls, run: SelectionRun) -> "ConfiguredSelector":
        return cls(run.action, run.settings)

    def having(self, **settings: Any) -> "ConfiguredSelector":
        return replace(self, settings=self.settings | settings)

    @property
    def spec(self) -> SelectorSpec:
        return SPECS[self.action]

    @property
    def typed_settings(self) -> Any:
        return self.spec.settings(**self.settings)

    @property
    def display_name(self) -> str:
        return self.spec.display_name(self.typed_settings)

    @property
    def score_label(self) -> str:
        return self.spec.score_label(self.typed_settings)

    def methods_text(self, run: SelectionRun, cite: Cite) -> str:
        return self.spec.methods_text(self.typed_settings, run, cite)

    def build(self) -> Any:
        """The unfitted estimator."""
        return self.spec.load()(**self.settings)

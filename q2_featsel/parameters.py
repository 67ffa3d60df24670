"""A parameter's default, its allowed values and its help, declared once as a dataclass field.

The checks, the docstrings and QIIME 2's types and help all derive from that.
"""

import math
import textwrap
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from inspect import cleandoc
from numbers import Integral, Real
from typing import Any

from q2_featsel.errors import InputError, check_choice


class Domain:
    """The values that a parameter may take."""

    numpydoc = ""

    def check(self, name: str, value: Any) -> None:
        """Raise an `InputError` for any other."""


@dataclass(frozen=True)
class Number(Domain):
    low: float
    high: float = math.inf
    whole: bool = False
    excludes_low: bool = False

    @property
    def numpydoc(self) -> str:  # type: ignore[override]
        return "int" if self.whole else "float"

    def check(self, name: str, value: Any) -> None:
        low, high = self.low, self.high
        is_number = isinstance(value, Integral if self.whole else Real) and math.isfinite(value)
        if not (is_number and low <= value <= high):
            kind = "a whole number" if self.whole else "a number"
            bounds = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
            raise InputError(f"`{name}` is {value!r}. Give {kind} {bounds}.")
        if self.excludes_low and value == low:
            raise InputError(f"`{name}` is {value!r}. Give more than {low:g}.")


@dataclass(frozen=True)
class OneOf(Domain):
    choices: Collection[str]

    @property
    def numpydoc(self) -> str:  # type: ignore[override]
        return "{" + ", ".join(f'"{choice}"' for choice in self.choices) + "}"

    def check(self, name: str, value: Any) -> None:
        check_choice(name, value, self.choices)


class Flag(Domain):
    numpydoc = "bool"


class Names(Domain):
    numpydoc = "list of str"


class Seed(Domain):
    numpydoc = "int"

    def check(self, name: str, value: Any) -> None:
        # scikit-learn's estimators also take None and a RandomState.
        if isinstance(value, Integral):
            Number(0, whole=True).check(name, value)


class Threads(Domain):
    numpydoc = "int"


COUNT = Number(1, whole=True)
SHARE = Number(0, 1)
POSITIVE_SHARE = Number(0, 1, excludes_low=True)


@dataclass(frozen=True)
class Parameter:
    default: Any
    domain: Domain
    help: str

    def field(self) -> Any:
        """For a settings dataclass. Several may declare the same parameter."""
        return field(default=self.default, metadata={Parameter: self})


def parameter(default: Any, domain: Domain, help_: str) -> Any:
    """A field of a settings dataclass. With a default of None it may be left unset."""
    return Parameter(default, domain, help_).field()


def parameters_of(settings: Any) -> dict[str, Parameter]:
    """The declared parameters of a settings dataclass, or of an instance."""
    return {f.name: f.metadata[Parameter] for f in fields(settings) if Parameter in f.metadata}


def check_parameters(settings: Any) -> None:
    for name, declared in parameters_of(settings).items():
        value = getattr(settings, name)
        if value is not None or declared.default is not None:
            declared.domain.check(name, value)


def document_parameters(cls: type) -> None:
    """Write the declared parameters, its own first, where a docstring says `{parameters}`."""
    declared, lines = parameters_of(cls), []
    inherited_last = [name for base in cls.__mro__ for name in vars(base) if name in declared]
    for name in dict.fromkeys(inherited_last):
        each = declared[name]
        default = "optional" if each.default is None else f"default={each.default!r}"
        lines += [f"{name} : {each.domain.numpydoc}, {default}"]
        lines += textwrap.wrap(each.help, 92, initial_indent=" " * 4, subsequent_indent=" " * 4)
    cls.__doc__ = cleandoc(cls.__doc__ or "").replace("{parameters}", "\n".join(lines))

"""The entry point that QIIME 2 loads. Each module under `registration` adds its own part."""

import textwrap
from functools import cache
from importlib import import_module

from q2_featsel.registration.plugin import plugin

__all__ = ["plugin"]

PARTS = (
    "formats",
    "phenotypes",
    "information",
    "linear",
    "filtering",
    "scores",
    "views",
    "comparators",
    "evaluation",
    "discover",
)


def _register() -> None:
    # The framework wraps each help text three times for every action that shares it, which would
    # be half of what this plugin adds to every qiime command.
    fill = textwrap.fill
    textwrap.fill = cache(fill)
    try:
        for part in PARTS:
            import_module(f"q2_featsel.registration.{part}")
    finally:
        textwrap.fill = fill


_register()

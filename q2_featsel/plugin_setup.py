"""The entry point that QIIME 2 loads. Each module under `registration` adds its own part."""

from importlib import import_module

from q2_featsel.registration.plugin import plugin

__all__ = ["plugin"]

for _part in (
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
):
    import_module(f"q2_featsel.registration.{_part}")

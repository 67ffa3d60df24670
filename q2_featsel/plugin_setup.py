"""The entry point that QIIME 2 loads. Each module under `registration` adds its own part."""

from importlib import import_module
from pkgutil import iter_modules

from q2_featsel import registration
from q2_featsel.registration.plugin import plugin

__all__ = ["plugin"]

for part in iter_modules(registration.__path__):
    import_module(f"{registration.__name__}.{part.name}")

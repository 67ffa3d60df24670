"""Installed as `qiime2`: the framework's new wheel is named `rachis` and lacks the old name."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec

import rachis


class OldNames:
    """Imports `qiime2.x` as the very module `rachis.x`, so that classes exist only once."""

    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self) if name.startswith("qiime2.") else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        sys.modules[module.__name__] = import_module(module.__name__.replace("qiime2", "rachis", 1))


sys.meta_path.insert(0, OldNames())
sys.modules["qiime2"] = rachis

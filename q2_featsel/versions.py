"""The versions of the software that a result depends on."""

import platform
import sys

_LIBRARIES = {
    "qiime2": "QIIME 2",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "numba": "Numba",
}


def software_versions() -> dict[str, str]:
    """Those of Python, and of the libraries that this process has loaded."""
    loaded = {name: sys.modules[key] for key, name in _LIBRARIES.items() if key in sys.modules}
    return {"Python": platform.python_version()} | {
        name: module.__version__ for name, module in loaded.items()
    }

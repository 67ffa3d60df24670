import re
from pathlib import Path

PYTHON = ">=3.10"
# QIIME 2 is not among these: it comes from conda, and the Python classes work without it.
REQUIREMENTS = [
    "numba>=0.59",
    "numpy>=1.26",
    "pandas>=2.2",
    "scikit-learn>=1.4",
    "scipy>=1.11",
    "threadpoolctl",
]
EXTRAS = {"test": ["hypothesis", "playwright", "psutil", "pytest"], "lint": ["mypy", "ruff"]}

SOURCE = Path(__file__).with_name("q2_featsel").joinpath("__init__.py").read_text("utf-8")
VERSION = re.search(r'^__version__ = "(.+)"', SOURCE, re.MULTILINE)[1]

if __name__ == "__main__":
    from setuptools import find_packages, setup

    setup(
        name="q2-featsel",
        version=VERSION,
        description="Feature selection for microbiome tables, in QIIME 2 and scikit-learn",
        author="q2-featsel developers",
        license="BSD-3-Clause",
        python_requires=PYTHON,
        packages=find_packages(include=["q2_featsel", "q2_featsel.*"]),
        package_data={
            "q2_featsel": ["citations.bib"],
            "q2_featsel.datasets": ["mouse-diet/*"],
            "q2_featsel.visualizers": ["assets/**/*"],
        },
        install_requires=REQUIREMENTS,
        extras_require=EXTRAS,
        entry_points={"qiime2.plugins": ["q2-featsel = q2_featsel.plugin_setup:plugin"]},
        zip_safe=False,
    )

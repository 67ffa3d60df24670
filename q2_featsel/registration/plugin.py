"""The plugin object, to which the other modules here add types and actions."""

from qiime2.plugin import Citations, Plugin

from q2_featsel import __version__

citations = Citations.load("citations.bib", package="q2_featsel")

plugin = Plugin(
    name="featsel",
    version=__version__,
    # The framework requires an address, and the project has none of its own.
    website="https://qiime2.org",
    package="q2_featsel",
    short_description="Find the features that tell groups of samples apart.",
    description=(
        "Which taxa or genes tell my groups apart, and can I trust that list? Start with "
        "`discover`, which selects features, measures how well they predict, and writes one "
        "report. The selectors implement Fizzy and ISIS-SCAD, calibrated by permutation tests, "
        "and handle repeated measures, covariates and sequencing depth."
    ),
    user_support_text="See the README and the docs folder of q2-featsel.",
    citations=[citations["ditzler2015fizzy"], citations["cai2015type"]],
)

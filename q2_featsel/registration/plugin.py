"""The plugin object, to which the other modules here add types and actions."""

import re
from pathlib import Path

from qiime2.plugin import CitationRecord, Plugin

from q2_featsel import __version__

# The framework's BibTeX parser would add 50 ms to every qiime command. Our file has one field
# to a line, and a test holds this reading equal to the framework's.
_BIBTEX = (Path(__file__).parents[1] / "citations.bib").read_text(encoding="utf-8")
citations = {
    key: CitationRecord(kind, dict(re.findall(r"(\w+) = \{(.*)\}", fields)))
    for kind, key, fields in re.findall(r"@(\w+)\{(\w+),(.*?)\n\}", _BIBTEX, re.DOTALL)
}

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
        "report. The selectors implement Fizzy and ISIS-SCAD, calibrated against shuffled labels, "
        "and handle repeated measures, covariates and sequencing depth."
    ),
    user_support_text="See the README and the docs folder of q2-featsel.",
    citations=[citations["ditzler2015fizzy"], citations["cai2015type"]],
)

"""The settings of preprocessing, which every selector, model and evaluation shares."""

from dataclasses import dataclass
from typing import Any

from q2_featsel.parameters import SHARE, Number, OneOf, Seed, check_parameters, parameter
from q2_featsel.study.scale import Scale, declared_scale
from q2_featsel.study.taxonomy import RANKS

ABUNDANCES = ("relative", "log", "clr", "presence", "raw")
LEVELS = ("kingdom", *RANKS, "totals", "strata")


@dataclass(eq=False, repr=False, kw_only=True)
class PreparationSettings:
    level: str = parameter(
        "auto",
        OneOf(("auto", *LEVELS)),
        "Which rows to use where rows contain other rows: a rank for MetaPhlAn or Kraken, 'totals' "
        "or 'strata' for HUMAnN. 'auto' takes the species, or the totals.",
    )
    abundance: str = parameter(
        "auto",
        OneOf(("auto", *ABUNDANCES)),
        "The scale of the features. 'auto' is 'log' for linear models and 'relative' for the "
        "rest; where an `fdr` is held, it divides by size factors in place of totals. 'raw' takes "
        "any real values as they are, with no correction for depth.",
    )
    min_prevalence: float = parameter(
        0.0, SHARE, "Consider only features above `min_abundance` in this share of the samples."
    )
    min_abundance: float = parameter(
        0.0, Number(0), "The value, in the table's units, above which `min_prevalence` counts."
    )
    depth_correction: str = parameter(
        "auto",
        OneOf(("auto", "none")),
        "'auto' evens out sequencing depth when it is associated with the outcome.",
    )
    random_state: Any = parameter(0, Seed(), "The seed. The same seed gives the same result.")

    @property
    def corrects_depth(self) -> bool:
        return self.depth_correction == "auto" and self.table_scale.has_depth

    @property
    def table_scale(self) -> Scale:
        return declared_scale(self.abundance)

    def check_settings(self) -> None:
        """Refuse bad settings before any work. A subclass adds checks that span several."""
        check_parameters(self)

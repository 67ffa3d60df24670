"""A number on a page: features rise or fall with it."""

from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.stats.effect_names import EFFECT_SIZE, column
from q2_featsel.visualizers.figures import differences
from q2_featsel.visualizers.figures.charts import colours, layer, quantity
from q2_featsel.visualizers.figures.distributions import scatter_figure
from q2_featsel.visualizers.figures.theme import BLUE, INK, ORANGE
from q2_featsel.visualizers.outcomes.base import Presentation
from q2_featsel.visualizers.parts import Figure, Hover, Part, Spec
from q2_featsel.visualizers.signature import FEATURE_HOVER, NAMES, Markers

_RISING = ["#a6bddb", "#5a9bcb", "#1f66a5", "#0b2f5b"]


class NumberPresentation(Presentation):
    kind, side_column = "number", "direction"
    differences_title, differences_name = "Abundance trends", "Spearman correlations"

    def description(self) -> str:
        return f"{self.quoted_name}, a number"

    def methods_description(self) -> str:
        return "numeric"

    def comparisons(self) -> dict[str | None, str]:
        return {None: f"per SD of {self.name}"}

    def effects_basis(self) -> str:
        return f"per standard deviation (SD) of {self.quoted_name}"

    def effect_unit(self) -> str:
        return f"per standard deviation of {self.quoted_name}"

    def side_heading(self) -> str:
        return "Direction"

    def side_names(self) -> dict[str, str]:
        return {"negative": f"Falls with {self.name}", "positive": f"Rises with {self.name}"}

    def side_colours(self, title: str) -> Spec:
        return colours("side", list(self.side_names().values()), [BLUE, ORANGE])

    def side_phrases(self, features: pd.DataFrame) -> pd.Series:
        trends = features["direction"].map({"positive": "rising", "negative": "falling"})
        phrases = trends.map(lambda trend: f"{trend} with {self.quoted_name}", na_action="ignore")
        # A feature that peaks in the middle has an effect size whose interval holds zero.
        ends = features.reindex(columns=[column(EFFECT_SIZE, end) for end in ("low", "high")])
        low, high = ends.to_numpy(float).T
        return phrases.mask((low <= 0) & (high >= 0))

    def prevalence_columns(self) -> list[str]:
        return ["prevalence"]

    def prevalence_panel(
        self, features: pd.DataFrame, x: Spec
    ) -> tuple[dict[str, Any], list[Spec], Hover]:
        columns = {"prevalence": features["prevalence"].to_numpy()}
        return columns, [layer({"type": "point", "color": INK}, x=x)], {"prevalence": "Prevalence"}

    def band_name(self) -> str:
        return f"quarter of {self.quoted_name}"

    def band_names(self, values: np.ndarray, bands: np.ndarray) -> list[str]:
        """Each band's range, with the fewest digits that tell them apart."""
        quarters = [values[bands == code] for code in range(bands.max() + 1)]
        for digits in range(3, 18):
            ends = [[f"{end:.{digits}g}" for end in (band.min(), band.max())] for band in quarters]
            names = [" to ".join(dict.fromkeys(pair)) for pair in ends]
            if len(set(names)) == len(names) and not any("e+" in name for name in names):
                break
        return names

    def band_legend(self, values: np.ndarray, bands: np.ndarray) -> tuple[list[str], Spec]:
        names = self.band_names(values, bands)
        return names, colours("group", names, _RISING, title=self.name)

    def tie_heading(self, column: str) -> str:
        return column.capitalize()

    def about_ties(self) -> str:
        return f"Cells give the quartiles of {self.quoted_name}."

    def differences(self, markers: Markers, adjusted: str) -> list[Part]:
        numbers = markers.features[["mean", "sd"]].set_axis(["Mean", "SD"], axis=1)
        table = differences.abundance_table(
            markers,
            numbers.assign(Correlation=markers.statistics.trends),
            f"Mean and standard deviation (SD) of {markers.scale.measure}, and its rank "
            f"correlation with {self.quoted_name}.",
        )
        return [self._correlations_figure(markers, adjusted), table]

    def sample_figures(self, markers: Markers) -> list[Part]:
        return [scatter_figure(markers)]

    def _correlations_figure(self, markers: Markers, adjusted: str) -> Figure:
        rows = differences.largest_rows(markers)
        rows.insert(len(NAMES), "outcome", self.name)
        sides = [
            {"calculate": "datum.correlation > 0 ? 'rises' : 'falls'", "as": "side"},
            {"calculate": "'← Falls with ' + datum.outcome", "as": "left"},
            {"calculate": "'Rises with ' + datum.outcome + ' →'", "as": "right"},
        ]
        axis = quantity("correlation", "Spearman’s rank correlation")
        colour = colours("side", ["falls", "rises"], [BLUE, ORANGE], legend=None)
        return Figure(
            "differences",
            f"Correlation of {markers.scale.measure} with {self.quoted_name}",
            differences.diverging_bars(axis, sides, colour),
            rows,
            differences.bars_caption(markers, "absolute correlation", adjusted),
            hover=FEATURE_HOVER | {"correlation": "Correlation"} | differences.INTERVAL_HOVER,
        )


class RanksPresentation(NumberPresentation):
    kind = "ranks"

    def description(self) -> str:
        return f"{super().description()}, by its ranks"

    def methods_description(self) -> str:
        return f"{super().methods_description()}, by its ranks"

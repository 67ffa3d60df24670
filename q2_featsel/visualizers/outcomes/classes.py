"""Classes on a page: each against the reference, with Fizzy's figure of differences in means."""

from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.stats.marker_statistics import MOST_CLASSES_PAIRED
from q2_featsel.study.outcomes.classes import contrast_labels
from q2_featsel.visualizers.downloads import rounded
from q2_featsel.visualizers.figures import differences
from q2_featsel.visualizers.figures.charts import colours, layer, quantity
from q2_featsel.visualizers.figures.theme import GREY
from q2_featsel.visualizers.outcomes.base import Presentation
from q2_featsel.visualizers.parts import Figure, Hover, Part, Spec, Table
from q2_featsel.visualizers.signature import FEATURE_HOVER, NAMES, Markers
from q2_featsel.wording import count, listed, quoted

_FEW_PAIRS = 10  # with more, the rows are kept short
_NOT_ALL_PAIRS = " Each class is set against the first; to pair others, name them as the classes."


class ClassesPresentation(Presentation):
    kind, side_column = "classes", "higher_in"
    differences_title, differences_name = "Abundance differences", "Differences in means"

    @property
    def several(self) -> bool:
        return len(self.classes) > 2

    def subject(self) -> str:
        if self.several:
            return f"{self.quoted_name}, {len(self.classes)} classes"
        return f"{self.quoted_name}: {self.comparisons()[None]}"

    def description(self) -> str:
        sizes = zip(self.classes, self.class_sizes, strict=True)
        classes = listed(f"{label} ({count(size, 'sample')})" for label, size in sizes)
        return f"{self.quoted_name}: {classes}. The first is the reference."

    def methods_description(self) -> str:
        sizes = zip(self.classes, self.class_sizes, strict=True)
        return "; ".join(f"{label}, n = {size:,}" for label, size in sizes)

    def advice(self) -> list[str]:
        fewer = "Compare the two classes that matter most, by naming them in `classes`."
        return [fewer] if self.several else []

    def comparisons(self) -> dict[str | None, str]:
        others = zip(contrast_labels(self.classes), self.classes[1:], strict=True)
        return {label: f"{other} versus {self.classes[0]}" for label, other in others}

    def effects_basis(self) -> str:
        return f"against {self.classes[0]}"

    def side_heading(self) -> str:
        return "Highest in" if self.several else "Higher in"

    def side_names(self) -> dict[str, str]:
        return {label: label for label in self.classes}

    def side_colours(self, title: str) -> Spec:
        return colours("side", self.classes, title=title)

    def about_colours(self) -> str:
        return "" if self.several else "Their colour is the class in which the feature is higher."

    def side_phrases(self, features: pd.DataFrame) -> pd.Series:
        phrase = f"{self.side_heading().lower()} {quoted('{}')}"
        return self.sides(features).map(phrase.format, na_action="ignore")

    def prevalence_columns(self) -> list[str]:
        return [f"prevalence:{label}" for label in self.classes]

    def prevalence_panel(
        self, features: pd.DataFrame, x: Spec
    ) -> tuple[dict[str, Any], list[Spec], Hover]:
        of_reference, *of_others = self.prevalence_columns()
        columns = {
            "prevalence": features[of_others].to_numpy().ravel(order="F"),
            "other": np.repeat(self.classes[1:], len(features)),
            "reference": self.classes[0],
            "reference_prevalence": np.tile(features[of_reference], len(of_others)),
        }
        start, colour = x | {"field": "reference_prevalence"}, self.side_colours(self.name)
        layers = [
            layer({"type": "rule", "color": GREY}, x=start, x2={"field": "prevalence"}),
            layer("point", x=start, color=colour | {"field": "reference"}),
            layer("point", x=x, color=colour | {"field": "other"}),
        ]
        whose = {"reference_prevalence": "reference", "prevalence": "other"}
        return columns, layers, {name: ("Prevalence in", label) for name, label in whose.items()}

    def band_name(self) -> str:
        return "class"

    def band_legend(self, values: np.ndarray, bands: np.ndarray) -> tuple[list[str], Spec]:
        return self.classes, colours("group", self.classes)

    def tie_heading(self, column: str) -> str:
        return f"In {column}"

    def about_ties(self) -> str:
        return "Cells count samples or, for a number, give its quartiles."

    def differences(self, markers: Markers, adjusted: str) -> list[Part]:
        return [self._differences_figure(markers, adjusted), self._means_table(markers)]

    def _differences_figure(self, markers: Markers, adjusted: str) -> Figure:
        rows = differences.largest_rows(markers)
        rows.insert(len(NAMES), "comparison", rows["other"] + " versus " + rows["reference"])
        if rows["comparison"].nunique() > _FEW_PAIRS:
            rows = rounded(rows.drop(columns=["name", "lineage"]))
        labels = {"format": "%"} if markers.scale.is_relative else {}
        axis = quantity("difference", f"Difference in mean {markers.scale.measure}", axis=labels)
        sides = [
            {"calculate": "datum.difference > 0 ? datum.other : datum.reference", "as": "side"},
            {"calculate": "'← Higher in ' + datum.reference", "as": "left"},
            {"calculate": "'Higher in ' + datum.other + ' →'", "as": "right"},
        ]
        remark = ""
        if len(self.classes) > MOST_CLASSES_PAIRED:
            remark = _NOT_ALL_PAIRS
        means = {f"{side}_mean": ("Mean in", side) for side in ("reference", "other")}
        numbers: Hover = {**means, "difference": "Difference", **differences.INTERVAL_HOVER}
        return Figure(
            "differences",
            f"Differences in mean {markers.scale.measure}",
            differences.diverging_bars(axis, sides, colours("side", self.classes, legend=None)),
            rows,
            differences.bars_caption(markers, "absolute difference", adjusted, remark),
            hover={**FEATURE_HOVER, **numbers},
            formats=dict.fromkeys(numbers, markers.scale.number_format),
            pick="comparison" if self.several else None,
        )

    def _means_table(self, markers: Markers) -> Table:
        numbers = pd.DataFrame(
            {
                f"{heading} in {label}": markers.features[f"{column}:{label}"]
                for label in self.classes
                for column, heading in [("mean", "Mean"), ("sd", "SD")]
            }
        )
        caption = f"Mean and standard deviation (SD) of {markers.scale.measure} in each class"
        if self.several:
            caption += ", by the largest difference between two classes."
        else:
            numbers["Difference"] = markers.statistics.trends
            caption += f"; the difference is {self.classes[1]} minus {self.classes[0]}."
        return differences.abundance_table(markers, numbers, caption)

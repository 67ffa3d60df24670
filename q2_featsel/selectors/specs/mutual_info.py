"""`mutual-info`."""

from dataclasses import dataclass

from q2_featsel.parameters import COUNT, OneOf, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import Cite, SelectorSpec
from q2_featsel.selectors.specs import information


@dataclass(eq=False, repr=False)
class MutualInfoSettings(information.InformationSettings):
    criterion: str = parameter("jmi", OneOf(information.FORMULAS), information.CRITERION_HELP)
    n_features: int = parameter(
        15, COUNT, "How many features to rank. The search stops sooner when none adds information."
    )


def _methods_text(settings: MutualInfoSettings, run: SelectionRun, cite: Cite) -> str:
    fizzy = cite("ditzler2015fizzy")
    criterion = information.criterion_text(settings.criterion, settings, run, cite)
    return f"As in Fizzy {fizzy}, features were ranked greedily by {criterion}."


SPEC = SelectorSpec(
    action="mutual-info",
    estimator="mutual_info.MutualInfoSelector",
    settings=MutualInfoSettings,
    title="Rank features by an information criterion",
    description=(
        "Pick features one at a time by mutual information with the outcome, as Fizzy and mRMR "
        "do. The result is a ranking, not a test: it has the length that you ask for, even for "
        "noise. To learn how many features matter, use `npfs`."
    ),
    citations=[*information.CITATIONS, "peng2005feature", "bennasar2015feature"],
    presets={name: {"criterion": name} for name in information.FORMULAS},
    display_name=lambda settings: information.criterion_name(settings.criterion),
    methods_text=_methods_text,
    score_label=lambda _: "Criterion’s score when picked",
    score_note="Each score depends on the picks before it, so scores need not fall with rank.",
    example={"criterion": "jmi", "n_features": 15},
)

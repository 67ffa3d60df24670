"""`npfs`."""

from dataclasses import KW_ONLY, dataclass

from q2_featsel.parameters import POSITIVE_SHARE, SHARE, OneOf, parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import Cite, SelectorSpec
from q2_featsel.selectors.specs import bootstraps, information
from q2_featsel.wording import count


@dataclass(eq=False, repr=False)
class NPFSSettings(bootstraps.BootstrapSettings, information.InformationSettings):
    criterion: str = parameter("mim", OneOf(information.FORMULAS), information.CRITERION_HELP)
    _: KW_ONLY
    alpha: float = parameter(
        0.01, POSITIVE_SHARE, "The size of the binomial test of each feature's count."
    )
    bias: float = parameter(
        0.0, SHARE, "Added to the chance of being picked at random; more is stricter."
    )


def _methods_text(settings: NPFSSettings, run: SelectionRun, cite: Cite) -> str:
    return (
        f"Neyman–Pearson feature selection {cite('ditzler2015bootstrap', 'ditzler2015fizzy')} made "
        f"{count(run.resolved['picks'], 'pick')} in each of "
        f"{count(settings.n_bootstraps, 'bootstrap')} by "
        f"{information.criterion_text(settings.criterion, settings, run, cite)}."
        + bootstraps.threshold_text(run, settings.fdr, settings.alpha, settings.bias)
    )


SPEC = SelectorSpec(
    action="npfs",
    estimator="npfs.NPFSSelector",
    settings=NPFSSettings,
    title="Find the features that matter, and how many there are",
    description=(
        "Neyman-Pearson feature selection: keep the features that a criterion picks in more "
        "bootstraps than chance allows. A global permutation test comes first, so with no signal "
        "nothing is selected in 19 runs out of 20."
    ),
    citations=[*information.CITATIONS, "ditzler2015bootstrap"],
    presets={"npfs": {}} | {f"npfs-{name}": {"criterion": name} for name in information.FORMULAS},
    display_name=lambda settings: f"NPFS with {information.criterion_name(settings.criterion)}",
    methods_text=_methods_text,
    score_label=lambda _: bootstraps.SCORE_LABEL,
    score_column="frequency",
    column_notes=bootstraps.COLUMN_NOTES,
)

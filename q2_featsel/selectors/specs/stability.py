"""`stability`."""

from dataclasses import KW_ONLY, dataclass

from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import Cite, SelectorSpec
from q2_featsel.selectors.specs import bootstraps, penalised
from q2_featsel.wording import count

ALPHA = 0.01  # The level of the test that a feature is picked consistently, as in NPFS.


@dataclass(eq=False, repr=False)
class StabilitySettings(bootstraps.BootstrapSettings):
    l1_ratio: float = penalised.L1_RATIO.field()
    _: KW_ONLY
    loss: str = penalised.LOSS.field()


def _methods_text(settings: StabilitySettings, run: SelectionRun, cite: Cite) -> str:
    return (
        f"In a bootstrap ensemble {cite('cai2015type', 'meinshausen2010stability')}, the first "
        f"{run.resolved.picks:,} features to enter the path of "
        f"{penalised.model_text(settings.l1_ratio, run, cite)} were counted in each of "
        f"{count(settings.n_bootstraps, 'bootstrap')}."
        + bootstraps.threshold_text(run, settings.fdr, ALPHA)
    )


SPEC = SelectorSpec(
    action="stability",
    estimator="stability.StabilitySelector",
    settings=StabilitySettings,
    title="Select the features that lassos pick again and again",
    description=(
        "Fit a lasso or elastic net to each of many bootstraps, and keep the features that most "
        f"often enter early. {penalised.GLOBAL_TEST}"
    ),
    citations=["cai2015type", "meinshausen2010stability", *penalised.CITATIONS],
    presets={"stability": {}, "stability-enet": penalised.ELASTIC_NET},
    display_name=lambda settings: f"{penalised.model_name(settings.l1_ratio)} ensemble",
    methods_text=_methods_text,
    score_label=lambda _: bootstraps.SCORE_LABEL,
    score_column="frequency",
    column_notes=bootstraps.COLUMN_NOTES,
)

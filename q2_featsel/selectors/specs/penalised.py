"""What the selectors that fit penalised linear models share."""

from q2_featsel import limits
from q2_featsel.parameters import Number, OneOf, Parameter
from q2_featsel.selectors.record import SelectionRun
from q2_featsel.selectors.spec import Cite

LOSS = Parameter(
    "auto",
    OneOf(("auto", "squared", "logistic")),
    "'auto' is logistic for classes and squared for a number. 'squared' codes classes as -1 and "
    "1, as Fizzy does. Of three classes or more, each is fitted against the rest.",
)
# A pure ridge keeps every feature, so it would select nothing.
L1_RATIO = Parameter(
    1.0,
    Number(limits.LEAST_L1_RATIO, 1),
    "1 is the lasso, which tends to keep one of several correlated features. Less, such as 0.5, "
    "is an elastic net, which keeps them together.",
)
ELASTIC_NET = {"l1_ratio": 0.5}
CITATIONS = ["tibshirani1996regression", "zou2005regularization"]
GLOBAL_TEST = "By default nothing is selected unless a global permutation test is passed."
COEFFICIENT_LABEL = "Absolute standardised coefficient"


def model_name(l1_ratio: float) -> str:
    return "the lasso" if l1_ratio == 1 else "the elastic net"


def loss_text(run: SelectionRun) -> str:
    resolved = run.resolved
    parts = [f"{resolved.loss} loss"]
    if resolved.several_classes:
        parts[0] += ", each class against the rest"
    if run.adjusted.covariates:
        parts.append("covariates unpenalised")
    if resolved.weighted_by_group:
        parts.append("samples of larger groups weighted down")
    if resolved.group_centring:
        parts.append("features centred within groups")
    return "; ".join(parts)


def model_text(l1_ratio: float, run: SelectionRun, cite: Cite) -> str:
    if l1_ratio == 1:
        return f"the lasso {cite(CITATIONS[0])} ({loss_text(run)})"
    return f"the elastic net {cite(CITATIONS[1])} (L1 ratio {l1_ratio:g}; {loss_text(run)})"

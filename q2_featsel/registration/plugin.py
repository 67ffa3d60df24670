"""The plugin object, and the one way in which the other modules here add actions to it."""

from collections.abc import Callable, Sequence
from typing import Any

from qiime2.plugin import Citations, Plugin

from q2_featsel import __version__
from q2_featsel.registration.parameters import Specs

bibliography = Citations.load("citations.bib", package="q2_featsel")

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
    citations=[bibliography["ditzler2015fizzy"], bibliography["cai2015type"]],
)


def register(
    kind: Any,
    function: Callable[..., Any],
    *,
    inputs: Specs,
    parameters: Specs | None = None,
    outputs: Specs | None = None,
    citations: Sequence[str] = (),
    example: Callable[[Any], None] | None = None,
    **rest: Any,
) -> None:
    """Add an action to `plugin.methods`, `.pipelines` or `.visualizers`. Citations are keys."""

    def part(specs: Specs | None, index: int) -> dict[str, Any]:
        return {name: spec[index] for name, spec in (specs or {}).items()}

    if outputs is not None:
        rest |= {"outputs": list(part(outputs, 0).items()), "output_descriptions": part(outputs, 1)}
    kind.register_function(
        function=function,
        inputs=part(inputs, 0),
        input_descriptions=part(inputs, 1),
        parameters=part(parameters, 0),
        parameter_descriptions=part(parameters, 1),
        citations=[bibliography[key] for key in citations],
        examples={"mouse_diet": example} if example else None,
        **rest,
    )

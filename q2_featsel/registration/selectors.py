"""An action for each selector in the catalogue."""

from q2_featsel.methods import selection
from q2_featsel.registration.examples import selector_example
from q2_featsel.registration.parameters import (
    DESIGN,
    SELECTOR_OUTPUTS,
    SHARED,
    TABLE,
    declared,
    register,
)
from q2_featsel.registration.plugin import plugin
from q2_featsel.selectors.catalogue import SPECS

for spec in SPECS.values():
    shared = {
        name: each for name, each in SHARED.items() if spec.takes_design or name not in DESIGN
    }
    register(
        plugin.methods,
        getattr(selection, spec.function_name),
        name=spec.title,
        description=spec.description,
        inputs=TABLE,
        parameters={**shared, **declared(spec.settings)},
        outputs=SELECTOR_OUTPUTS,
        citations=spec.citations,
        examples=selector_example(spec),
    )

"""Example data, and simulated tables whose markers are known."""

from q2_featsel.datasets.example import Example, copy_mouse_diet, load_mouse_diet
from q2_featsel.datasets.simulation import (
    Simulation,
    simulate,
    simulate_dense,
    simulate_hidden_marker,
)

__all__ = [
    "Example",
    "Simulation",
    "copy_mouse_diet",
    "load_mouse_diet",
    "simulate",
    "simulate_dense",
    "simulate_hidden_marker",
]

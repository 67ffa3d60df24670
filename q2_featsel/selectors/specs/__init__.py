"""A module for each selector, with its settings and its `SPEC`. All are found by the catalogue."""

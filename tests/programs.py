"""Other programs that some tests need."""

import os

import pytest


def absent(reason):
    """Skip the test, except in CI, which installs the program: a skip there would go unnoticed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

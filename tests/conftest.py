"""Fixtures, and the choice of tests that suit an environment."""

from contextlib import contextmanager
from importlib.util import find_spec

import pytest

from tests.browser import browser, chromium, firefox, open_page, view  # noqa: F401

HAS_QIIME2 = find_spec("qiime2") is not None
COME_WITH_QIIME2 = {"qiime2", "q2_types", "biom", "click", "jinja2"}


@contextmanager
def skipped_without_qiime2():
    """Without QIIME 2, a test that reaches for it is skipped. Those of the Python classes run."""
    try:
        yield
    except (ModuleNotFoundError, pytest.Collector.CollectError) as error:
        missing = getattr(error.__cause__ or error, "name", None)
        if HAS_QIIME2 or missing not in COME_WITH_QIIME2:
            raise
        pytest.skip("needs QIIME 2", allow_module_level=True)


class Module(pytest.Module):
    def collect(self):
        with skipped_without_qiime2():
            return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return Module.from_parent(parent, path=module_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with skipped_without_qiime2():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with skipped_without_qiime2():
        return (yield)


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("browser")

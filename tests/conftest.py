from tests.browser import chromium, open_page, view  # noqa: F401

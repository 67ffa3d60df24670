from tests.browser import browser, chromium, firefox, open_page, view  # noqa: F401

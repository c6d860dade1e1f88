"""What the tests of the report and of the app share."""

import shutil
from pathlib import Path

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        found = (*map(shutil.which, BROWSERS), playwright.chromium.executable_path)
        path = next((path for path in found if path and Path(path).exists()), None)
        if path is None:
            pytest.skip("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()
